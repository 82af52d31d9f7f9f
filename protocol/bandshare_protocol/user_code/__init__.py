"""A user's own Python file, such as a rule, with the helper modules and data files that it needs.

`declared` gathers what the code declares into a `Bundle`, which has one fingerprint. `loading` runs the code in a
`WorkingCopy` of its bundle on every engine, so a file that was not declared is missing on all of them alike.
`sharing/` keeps the users of one process as far apart as agents are.
"""


def split_file_name(name: str) -> tuple[str, str] | None:
    """The file and the class in a name such as "my_rule.py:MyRule"."""
    file, _, class_name = name.rpartition(":")
    return (file, class_name) if file.endswith(".py") else None
