# The one-folder build that every installer wraps. `build.py` runs it.
import os
import re
import sys
from importlib.metadata import distribution, version
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

from drviewer.licences import libraries

sys.path.append(SPECPATH)
from gpl import gpl_libraries, gpl_packages

HERE = Path(SPECPATH)
ROOT = HERE.parent
PREPARED = HERE.parent / "build"
# Qt's plugins that we never load. Some are GPL, and the others pull in libraries.
UNUSED_QT = re.compile(
    r"virtualkeyboard|Qt6?(Quick|Qml|Pdf|EglF|Test)|qpdf|qgtk3|qeglfs|qlinuxfb|qvnc|qvkkhr|qminimal|plugins.(generic|tls)"
    r"|translations.(?!qtbase_)",
    re.IGNORECASE,
)
# On Linux the package depends on the system's libraries, except those of Python, whose versions differ.
PYTHON_LIBRARIES = ["libpython*", "libssl*", "libcrypto*", "libffi*", "libsqlite3*", "liblzma*", "libbz2*", "libexpat*"]

datas = [(ROOT / "resources", "resources"), (PREPARED / "THIRD-PARTY-LICENCES.txt", "resources")]
datas += [(ROOT / "docs", "resources/manual")]
datas += [entry for package in ("drviewer", "trainer", "highdicom") for entry in collect_data_files(package)]
# Alembic finds the migrations as files.
datas += collect_data_files("drviewer.records.migrations", include_py_files=True, excludes=["**/__pycache__"])
# These import each other through sys.path, so they must be there as files.
datas += collect_data_files("onnxruntime", include_py_files=True, includes=["transformers/*.py"])
for library in (distribution("drviewer"), *libraries()):  # libraries look up versions and plugins here
    files = [file for file in library.files or () if file.name in ("METADATA", "entry_points.txt") and len(file.parts) == 2]
    datas += [(file.locate(), str(file.parent)) for file in files]

# These are opened by name, so nothing links to them, and PyInstaller's hooks miss them.
binaries = collect_dynamic_libs("torchvision", search_patterns=["_C*.so", "_C*.pyd"])
if find_spec("nvidia"):
    binaries += collect_dynamic_libs("nvidia", search_patterns=["libnvrtc-builtins.so*"])

analysis = Analysis(
    [str(HERE / "launch.py")],
    pathex=[str(ROOT)],
    datas=datas,
    binaries=binaries,
    hiddenimports=[
        "drviewer.records.migrations.values_1",
        "imagecodecs._deflate",
        "imagecodecs._imcd",
        "imagecodecs._jpeg8",
        "imagecodecs._shared",
        "imagecodecs._shared_cython",
        "imagecodecs._zlib",
        *collect_submodules("fhir.resources.R4B"),  # it finds its models by name
        *collect_submodules("fhir_core"),
        "jpeg_ls",
        *collect_submodules("keyring.backends"),  # it finds them by their entry points
        "openjpeg",
        *collect_submodules("psycopg_binary"),
        "pylibjpeg",
        "sqlalchemy.dialects.postgresql.psycopg",
        *collect_submodules("onnxscript.function_libs.torch_lib"),
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG"]}},
    excludes=["_curses", "_dbm", "_gdbm", "readline", "tkinter", "triton", "pytest", "PySide6.QtTest"],
    module_collection_mode={"onnxscript": "pyz+py"},  # it reads its own source
)
if sys.platform == "linux":
    analysis.exclude_system_libraries(PYTHON_LIBRARIES)
for entries in (analysis.binaries, analysis.datas):
    entries[:] = [
        (name, source, kind)
        for name, source, kind in entries
        if not ("PySide6" in f"{name}{source}" and UNUSED_QT.search(name))
        and not re.match(r"torch.(bin.(?!torch_shm)|test.|include.)|torchvision.image(_stable)?\.", name)
        and "opencv_videoio_ffmpeg" not in name  # Windows' OpenCV loads it only for video
        and not name.endswith("direct_url.json")  # it names the folder that was built from
    ]

libraries_inside = [Path(source) for _, source, kind in analysis.binaries if kind != "SYMLINK"]
if under_gpl := [*gpl_libraries(libraries_inside), *gpl_packages(name for name, _, _ in analysis.pure)]:
    sys.exit(f"These are under the GPL, and may not go into an installer: {', '.join(under_gpl)}")

code = PYZ(analysis.pure)
names = ["drviewer", "drviewer-train"] if sys.platform == "linux" else ["DR Viewer", "drviewer", "drviewer-train"]
programs = [
    EXE(
        code,
        analysis.scripts,
        [("X utf8", None, "OPTION")],  # a frozen program ignores PYTHONIOENCODING
        exclude_binaries=True,
        name=name,
        console=name != "DR Viewer",
        icon=None if sys.platform == "linux" else str(PREPARED / "icon.png"),
        codesign_identity=os.environ.get("MACOS_IDENTITY") or None,
        entitlements_file=str(HERE / "macos/entitlements.plist"),  # or a signed program's ctypes has no callbacks
    )
    for name in names
]
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="drviewer")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="DR Viewer.app",
        icon=str(PREPARED / "icon.png"),
        bundle_identifier="org.drviewer.DRViewer",
        version=version("drviewer"),
        info_plist={
            "CFBundleExecutable": "DR Viewer",
            "LSBackgroundOnly": False,
            "LSMinimumSystemVersion": "15.0",  # as OpenCV's wheel without GPL code needs
            "NSHighResolutionCapable": True,
            "NSLocalNetworkUsageDescription": "To exchange photographs and results with your camera and archive.",
            "CFBundleDocumentTypes": [
                {
                    "CFBundleTypeName": "Fundus photographs",
                    "CFBundleTypeRole": "Viewer",
                    "LSHandlerRank": "Alternate",  # under "Open With"; the default program stays as it is
                    "LSItemContentTypes": ["public.image", "org.nema.dicom", "public.folder"],
                }
            ],
        },
    )
