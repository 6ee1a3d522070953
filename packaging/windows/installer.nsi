; A per-user installer, which needs no administrator. build.py defines VERSION, SOURCE, ICON and OUTPUT.
Unicode true
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor lzma ; not solid, as that cannot hold the NVIDIA edition's 2 GB and more

!include MUI2.nsh
!include LogicLib.nsh
!include FileFunc.nsh
!include x64.nsh

!define NAME "DR Viewer"
!define PROGRAM "$INSTDIR\DR Viewer.exe"
!define CLASSES "Software\Classes"
!define PROGID "DRViewer.Photograph"
!define UNINSTALL "Software\Microsoft\Windows\CurrentVersion\Uninstall\DRViewer"

Name "${NAME}"
OutFile "${OUTPUT}"
; Fixed and short: an upgrade empties it, and Windows limits the length of paths. The records are elsewhere.
InstallDir "$LOCALAPPDATA\Programs\DR Viewer"
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${NAME}"
VIAddVersionKey FileDescription "${NAME} setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright "MIT licence"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "${NAME} will be removed. Your records and photographs stay."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro ForEachExtension ACTION
  !insertmacro ${ACTION} .dcm
  !insertmacro ${ACTION} .jpg
  !insertmacro ${ACTION} .jpeg
  !insertmacro ${ACTION} .png
  !insertmacro ${ACTION} .tif
  !insertmacro ${ACTION} .tiff
  !insertmacro ${ACTION} .bmp
  !insertmacro ${ACTION} .webp
  !insertmacro ${ACTION} .jp2
!macroend

; Offered under "Open with". The default program stays as it is.
!macro Offer EXTENSION
  WriteRegStr HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" "${PROGID}" ""
!macroend

!macro Withdraw EXTENSION
  DeleteRegValue HKCU "${CLASSES}\${EXTENSION}\OpenWithProgids" "${PROGID}"
!macroend

; A running program cannot be opened for writing.
!macro WaitUntilClosed FILE
  ${DoWhile} ${FileExists} "$INSTDIR\${FILE}"
    ClearErrors
    FileOpen $0 "$INSTDIR\${FILE}" a
    ${IfNot} ${Errors}
      FileClose $0
      ${Break}
    ${EndIf}
    ${If} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Close ${NAME} first." /SD IDCANCEL IDCANCEL`
      Abort
    ${EndIf}
  ${Loop}
!macroend

!macro RemovePrograms
  !insertmacro WaitUntilClosed "DR Viewer.exe"
  !insertmacro WaitUntilClosed "drviewer.exe"
  !insertmacro WaitUntilClosed "drviewer-train.exe"
  ${If} ${FileExists} "$INSTDIR\drviewer.exe"
    RMDir /r "$INSTDIR\_internal"
  ${EndIf}
  Delete "${PROGRAM}"
  Delete "$INSTDIR\drviewer.exe"
  Delete "$INSTDIR\drviewer-train.exe"
!macroend

Function .onInit
  ${IfNot} ${RunningX64}
    MessageBox MB_ICONSTOP "${NAME} needs 64-bit Windows." /SD IDOK
    Abort
  ${EndIf}
FunctionEnd

Section
  !insertmacro RemovePrograms
  SetOutPath "$INSTDIR"
  File /r "${SOURCE}\*"
  WriteUninstaller "$INSTDIR\Uninstall.exe"
  SetOutPath "$PROFILE" ; the shortcut's working folder
  CreateShortcut "$SMPROGRAMS\${NAME}.lnk" "${PROGRAM}"

  WriteRegStr HKCU "${CLASSES}\${PROGID}" "" "Fundus photograph"
  WriteRegStr HKCU "${CLASSES}\${PROGID}\Application" ApplicationName "${NAME}"
  WriteRegStr HKCU "${CLASSES}\${PROGID}\shell\open\command" "" '"${PROGRAM}" "%1"'
  WriteRegStr HKCU "${CLASSES}\Directory\shell\DRViewer" "" "Open with ${NAME}"
  WriteRegStr HKCU "${CLASSES}\Directory\shell\DRViewer\command" "" '"${PROGRAM}" "%1"'
  !insertmacro ForEachExtension Offer

  WriteRegStr HKCU "${UNINSTALL}" DisplayName "${NAME}"
  WriteRegStr HKCU "${UNINSTALL}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${UNINSTALL}" DisplayIcon "${PROGRAM}"
  WriteRegStr HKCU "${UNINSTALL}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${UNINSTALL}" UninstallString '"$INSTDIR\Uninstall.exe"'
  WriteRegStr HKCU "${UNINSTALL}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S'
  WriteRegDWORD HKCU "${UNINSTALL}" NoModify 1
  WriteRegDWORD HKCU "${UNINSTALL}" NoRepair 1
  ${GetSize} "$INSTDIR" "/S=0K" $0 $1 $2
  WriteRegDWORD HKCU "${UNINSTALL}" EstimatedSize $0
SectionEnd

Section Uninstall
  !insertmacro RemovePrograms
  Delete "$INSTDIR\Uninstall.exe"
  RMDir "$INSTDIR"
  Delete "$SMPROGRAMS\${NAME}.lnk"
  !insertmacro ForEachExtension Withdraw
  DeleteRegKey HKCU "${CLASSES}\${PROGID}"
  DeleteRegKey HKCU "${CLASSES}\Directory\shell\DRViewer"
  DeleteRegKey HKCU "${UNINSTALL}"
SectionEnd
