"""Finding a project's mistakes before it runs."""
