"""Parts of the `drviewer` command. Like it, they import late."""
