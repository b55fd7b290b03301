"""Which files look as if they hold credentials."""

import os
import re
from functools import lru_cache
from pathlib import Path, PurePath

from piplug._base.paths import agent_dir

_SECRET = re.compile(
    r"""(?:^|/)(?:
        \.env(?:[._-][^/]*|~)? | \.envrc | \.dev\.vars | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf
      | \.git-credentials | \.htpasswd | \.vault[-_](?:token|pass[^/]*) | \.s3cfg | \.boto | kubeconfig
      | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* | auth\.json | \.?(?:secrets|credentials) | \.(?:secret|token)
      | (?:[^/]*[._-])?(?:secrets?|credentials?)(?:[._-][^/]*)?
        \.(?:json|ya?ml|toml|ini|txt|conf|properties|xml)
      | service[-_]?account[^/]*\.json
      | [^/]*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup|secrets?|ovpn)
      | \.(?:ssh|gnupg|aws|secrets)/.+ | \.kube/config | \.docker/config\.json
    )$""",
    re.VERBOSE,
)
_PUBLIC = (".example", ".sample", ".template", ".dist", ".pub", "/cacert.pem")


def looks_secret(path: PurePath | str) -> bool:
    """Whether its name is that of a file with credentials, such as `.env` or a key, or it is in Pi's folder.

    The file is not read. Templates such as `.env.example` and public keys do not count. Only an absolute
    path can be recognised as being in Pi's folder.
    """
    text = os.fspath(path)
    name = text.replace(os.sep, "/").lower()
    if _SECRET.search(name) and not name.endswith(_PUBLIC):
        return True
    if not os.path.isabs(text):  # noqa: PTH117 (a first snapshot asks about every file)
        return False
    return os.path.normcase(f"{PurePath(text)}{os.sep}").startswith(_spellings(agent_dir()))


@lru_cache(maxsize=4)
def _spellings(folder: Path) -> tuple[str, ...]:
    return tuple(os.path.normcase(os.path.join(it, "")) for it in (folder, folder.resolve()))  # noqa: PTH118
