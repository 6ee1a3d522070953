"""Who may do what in a clinic. Everybody may see the records, take photographs in, and file them."""

from typing import Literal, NamedTuple, get_args

Role = Literal["photographer", "reader", "clerk", "administrator"]
Permission = Literal["grade", "follow up", "adapt", "administer"]

ROLES: tuple[Role, ...] = get_args(Role)
PERMISSIONS: dict[Role, tuple[Permission, ...]] = {
    "photographer": (),
    "reader": ("grade", "follow up", "adapt"),
    "clerk": ("follow up",),
    "administrator": ("follow up", "adapt", "administer"),
}


class Person(NamedTuple):
    account: str  # with which they sign in
    name: str  # with which they sign reviews
    role: Role | None  # None once they have left

    def may(self, permission: Permission) -> bool:
        return self.role is not None and permission in PERMISSIONS[self.role]
