"""What is shut to an agent by its name alone, although its workdir holds it."""

import contextlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from runner.workers.paths import located

_CREDENTIALS = """
    .ssh .gnupg .netrc .git-credentials .config/git/credentials .config/gh .config/glab-cli
    .aws .azure .config/gcloud .oci .kube .docker .terraform.d .vault-token .config/rclone
    .config/op .config/sops .password-store .s3cfg .boto .npmrc .pypirc .cargo/credentials.toml
    .gem/credentials .m2/settings.xml .gradle/gradle.properties .pgpass .my.cnf .msmtprc
    .claude.json .codex/auth.json .gemini .cache/huggingface/token
    .bash_history .zsh_history .python_history .psql_history .mysql_history
"""
_START_UP = """
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bashrc.d
    .zshenv .zprofile .zshrc .zlogin .zlogout .oh-my-zsh .config/zsh .cshrc .tcshrc .kshrc
    .config/fish .config/nushell .config/powershell .gitconfig .config/git/config .tmux.conf
"""
if sys.platform == "win32":
    _OF_THIS_SYSTEM = """
        _netrc Documents/PowerShell Documents/WindowsPowerShell OneDrive/Documents/PowerShell
        OneDrive/Documents/WindowsPowerShell AppData/Roaming/gcloud AppData/Roaming/GitHub?CLI
        AppData/Roaming/gnupg AppData/Roaming/rclone AppData/Roaming/Mozilla
        AppData/Roaming/Thunderbird AppData/Local/Google/Chrome AppData/Local/Microsoft/Edge
        AppData/Local/BraveSoftware AppData/Roaming/Microsoft/Protect
        AppData/Roaming/Microsoft/Credentials AppData/Local/Microsoft/Credentials
        AppData/Roaming/Microsoft/Windows/PowerShell
    """
elif sys.platform == "darwin":
    _OF_THIS_SYSTEM = """
        Library/Keychains Library/Cookies Library/Safari Library/Thunderbird
        Library/Application?Support/Google/Chrome Library/Application?Support/Firefox
        Library/Application?Support/Microsoft?Edge Library/Application?Support/BraveSoftware
        Library/Application?Support/Chromium Library/Application?Support/Arc
    """
else:
    _OF_THIS_SYSTEM = """
        .local/share/keyrings .local/share/kwalletd .pki .mozilla .config/mozilla .thunderbird
        .config/google-chrome .config/chromium .config/microsoft-edge .config/BraveSoftware
        .config/vivaldi snap/firefox snap/chromium .var/app
        .xprofile .xinitrc .xsessionrc .pam_environment .config/environment.d
    """
IN_THE_HOME_FOLDER = [
    name.replace("?", " ") for name in f"{_CREDENTIALS}{_START_UP}{_OF_THIS_SYSTEM}".split()
]
"""Credentials, and the files that a shell runs as it starts."""

_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.override.md", "GEMINI.md")
STANDING = (
    *_INSTRUCTIONS,
    *(".mcp.json", ".cursor", ".cursorrules", ".windsurfrules", "copilot-instructions.md"),
    *(".git/hooks", ".git/config", ".githooks", ".husky", ".pre-commit-config.yaml"),
    *("lefthook.yml", ".envrc", ".vscode/tasks.json"),
)
"""What a later agent obeys, or git, a shell or an editor runs unasked, at any depth."""


def drawn_in(workdir: Path, home: Path, own_folder: Path) -> Iterator[Path]:
    """The files that standing instructions import or link to, and git's hooks if it moved them."""
    folders = (workdir, *workdir.parents, workdir / ".claude", own_folder)
    waiting = [folder / name for folder in folders for name in _INSTRUCTIONS]
    seen = set[Path]()
    while waiting:
        file = waiting.pop()
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            if file.is_file() and (real := file.resolve()) not in seen:
                seen.add(real)
                text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", _text_of(real))
                names = re.findall(r"(?<!\S)@(\S*[\w])", text)
                waiting += [located(name, file.parent, home) for name in names]
    yield from sorted(file for file in seen if file.name not in _INSTRUCTIONS)
    for folder in (workdir, *workdir.parents):
        with contextlib.suppress(OSError):
            config = _text_of(folder / ".git" / "config")
            for name in re.findall(r'(?im)^\s*hooksPath\s*=\s*"?([^"\r\n]+)', config):
                yield located(name.strip(), folder, home)


def _text_of(file: Path) -> str:
    with file.open("rb") as opened:
        return opened.read(2**20).decode(errors="replace")
