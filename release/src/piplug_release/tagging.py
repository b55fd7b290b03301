"""`release tag`. Like `publish`, it imports only the standard library."""

from pathlib import Path

from piplug_release import ReleaseError, shipment
from piplug_release.programs import git, run, tags


def tag(root: Path) -> None:
    """Tags go up through git. GitHub may refuse a workflow's token a release that makes its own tag."""
    tagged = tags(root)
    released = run(
        root, "gh", "release", "list", "--limit=1000", "--json=tagName", "--jq=.[].tagName"
    ).split()
    for parcel in shipment.load(root):
        if parcel.tag in released:
            continue
        ref = f"refs/tags/{parcel.tag}"
        if parcel.tag not in tagged:
            git(root, "push", "origin", f"HEAD:{ref}")
        options = ["--verify-tag", "--title", f"{parcel.name} {parcel.version}", "--notes-file", "-"]
        try:
            print(run(root, "gh", "release", "create", parcel.tag, *options, stdin=parcel.notes).strip())
        except ReleaseError:
            # A version that has a tag is no longer due, so the next push would never make its release.
            if parcel.tag not in tagged:
                git(root, "push", "origin", f":{ref}")
            raise
        git(root, "fetch", "origin", f"{ref}:{ref}")
