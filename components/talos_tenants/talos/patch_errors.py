"""The error of a patch that cannot be applied."""

from talos_tenants.trees import TreePath


class PatchError(Exception):
    """A patch that Talos would refuse. The message gives the cause and a way out."""

    def __init__(self, message: str, path: TreePath = ()) -> None:
        super().__init__(message)
        self.path = path
        """Inside the patch."""
