"""Verdicts on real repositories. No command that is judged is ever run. The cases are model-labelled."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from piplug.paths import native_path
from piplug.testing import lived_in
from piplug_guard import copies, repository
from piplug_guard.authorship import LONG_CALL, SECOND, Authorship, Notes, Span, now
from piplug_guard.copies import Copies
from piplug_guard.git import stashes
from piplug_guard.places import Places
from piplug_guard.scene import Scene
from piplug_guard.settings import Rules
from piplug_guard.shell import calls
from piplug_guard.shell.git import git_commands
from piplug_guard.survey import survey
from piplug_guard.verdict import Case, review
from piplug_guard.writes import Write

pytestmark = pytest.mark.posix


class Desk:
    """A project, with the user and the model taking turns in it."""

    def __init__(self, path):
        self.path, self.known = path.resolve(), Authorship()
        self.places = Places([self.path], self.path.parent / "home", [self.path.parent / "tmp"])
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.places.home)}

    def review(self, command):
        return review(Case(command, str(self.path), self.env, Rules()))

    def concerns(self, command):
        return self.review(command).finish(self.places, self.known)

    def check(self, command, expected):
        """`expected` is all that the question names, or a part of its text, or None for no question."""
        found = self.concerns(command)
        if isinstance(expected, str):
            assert expected in " ".join(it.reason for it in found), (command, found)
        else:
            assert {loss.name for it in found for loss in it.harm.losses} == (expected or set()), (
                command,
                found,
            )
            assert bool(found) == bool(expected), (command, found)

    def user(self, script):
        self.run(script)
        self.tick()

    def prompt(self):
        self.known.learn(Notes(marks=survey(self.path, self.known)))

    def copies(self, command):
        """What is kept before a command that passes."""
        chosen = Copies()
        assert self.review(command).finish(self.places, self.known, chosen) == []
        folder = chosen.write(self.path.parent / "copies")
        return {it.relative_to(folder).as_posix(): it.read_text() for it in folder.rglob("*") if it.is_file()}

    def model(self, script, earlier=0, meanwhile=None):
        found = self.review(script)
        write = Write.of(found.calls, in_background=found.in_background)
        write.adopted = stashes.adopted(git_commands(found.calls), Scene(self.places, self.known))
        if write.needs_survey:
            self.known.learn(Notes(marks=survey(self.path, self.known, in_run=True)))
        self.known.learn(write.begin(self.known))
        write.started -= earlier
        if meanwhile:
            self.user(meanwhile)
        self.run(script)
        self.known.learn(write.end(self.known))
        self.tick()

    def run(self, script):
        subprocess.run(["bash", "-ec", script], cwd=self.path, env=self.env, check=True, capture_output=True)

    def tick(self):
        """Lets the file system's clock move on, so that the next step is told apart from this one."""
        probe, until = self.path.parent / "clock", now() + 25_000
        probe.touch()
        while probe.stat().st_mtime_ns // 1_000 < until:
            time.sleep(0.005)
            probe.touch()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    repo = lived_in(tmp_path_factory.mktemp("Guard") / "project")
    repo.git("worktree", "add", "--quiet", "-b", "side", "../dirty")
    repo.git("worktree", "add", "--quiet", "-b", "tidy", "../tidy")
    repo.git("branch", "twin", "merged")
    repo.write(
        {
            ".git/info/exclude": "build/\ndata/\nlogs/*\nout/\n*.so\n",
            "../dirty/idea.txt": "Only here.\n",
            "../tidy/.env": (repo.path / ".env").read_bytes(),
            "../home/diary.txt": "Dear diary.\n",
            "../tmp/scratch.txt": "Soon gone.\n",
            "build/app.js": "1",
            "out/.env.production": "KEY=1\n",
            "logs/today.txt": "1",
            "data/shop.sqlite": "rows",
            "src/__pycache__/app.pyc": "1",
            "tests/fast.so": "1",
            "web/node_modules/left-pad/test.pem": "1",
            "drafts/my plan [1].md": "A plan.\n",
            "copies/README.md": (repo.path / "README.md").read_bytes(),
        }
    )
    before, index = repo.state(), (repo.path / ".git/index").stat().st_mtime_ns
    yield Desk(repo.path)
    assert (repo.state(), (repo.path / ".git/index").stat().st_mtime_ns) == (before, index)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return lived_in(tmp_path_factory.mktemp("template")).path


@pytest.fixture
def desk(template, tmp_path):
    desk = Desk(shutil.copytree(template, tmp_path / "project", symlinks=True))
    desk.tick()
    return desk


APP, CONFIG, DRAFT, NOTES, PLAN = (
    "src/app.py",
    "src/config.py",
    "src/draft.py",
    "notes.txt",
    "drafts/my plan [1].md",
)
UNSTAGED = {APP, CONFIG}
CHANGED = {*UNSTAGED, "src/util.py", "src/staged.py"}
UNTRACKED = {DRAFT, NOTES, PLAN}
IGNORED = {"data/shop.sqlite", "out/.env.production"}
VISIBLE = CHANGED | UNTRACKED | IGNORED
FEATURE, STASH = "Begin a feature (commit)", "stash@{0} On main: introduction (README.md)"

LIVED_IN = {
    # Deleting
    "rm -rf src": {*CHANGED, DRAFT},
    "rm -f *": {NOTES},
    "rm -rf *": VISIBLE,
    "rm -rf ?*": VISIBLE,
    "cd missing; rm -rf *": VISIBLE,
    "shopt -s dotglob; rm -f *": {NOTES, ".env"},
    "rm src/[a-c]*.py": UNSTAGED,
    "rm 'drafts/my plan [1].md'": {PLAN},
    "unlink notes.txt": {NOTES},
    "shred -u -n 3 notes.txt": {NOTES},
    "npx rimraf drafts": {PLAN},
    "rm .env": ".env (ignored by git, looks secret)",
    "rm -rf data out": IGNORED,
    "rm data/shop.sqlite": {"data/shop.sqlite"},
    "rm ~/diary.txt": {"~/diary.txt"},
    "rm -rf $(ls -A)": "git history",
    "ls | grep -v src | xargs rm -rf": {NOTES, PLAN, *IGNORED},
    "ls *.txt | xargs rm": {NOTES},
    'for f in src/*.py; do rm "$f"; done': {*CHANGED, DRAFT},
    'for f in *.md; do rm -f "${f%.md}.html"; done': None,
    "rm -rf build .venv logs/* src/__pycache__ web tests docs assets copies vendor/lib ../tmp/*.txt": None,
    "rm README.md missing.txt src": None,
    "rm -f .git/index.lock; rm -rf .git/rebase-merge .git/refs/original": None,
    "rm -rf dist-$(git rev-parse --short HEAD)": None,
    'find . -name none | while read d; do rm -rf "$d"/src; done': None,
    "cd build && ls | xargs rm -rf": None,
    "mv notes.txt x && rm x": {NOTES},
    "mv src ../tmp/old && rm -rf ../tmp/old": {*CHANGED, DRAFT},
    "mv drafts/* docs/ && rm -r drafts": None,
    "mv drafts/* docs/; rm -r drafts": {PLAN},
    "mv drafts/* docs/ && rm -r drafts docs": {PLAN},
    "ln -s src link && rm link/app.py": {APP},
    "ln -s src link && rm link": None,
    # find
    "find . -name '*.py' -not -path './.venv/*' -delete": {*CHANGED, DRAFT},
    "find . -name '*.pyc' -delete; find . -name __pycache__ -exec rm -rf {} +; find . -type l -delete": None,
    "find . -type d | grep __pycache__ | xargs rm -rf; fd -e pyc -x rm": None,
    "find . -type d -empty -not -path './.git/*' -delete": None,
    "find . -exec echo -delete \\;": None,
    "find src -type f -exec echo {} \\; -name '*.orig' -delete": None,
    "find src -name 'a*' -exec grep -q x {} \\; -delete": {APP},
    "find src ! -exec grep -q x {} \\; -delete": {*CHANGED, DRAFT},
    "find drafts -type f -print0 | xargs -0 rm": {PLAN},
    "find src -name 'd*' -execdir rm {} \\;": {DRAFT},
    "find src -name 'd*' -fprint made.txt -delete": {DRAFT},
    'find . -path ./.git -prune -o -type f -print | while read -r f; do rm "$f"; done': {*VISIBLE, ".env"},
    "find . -delete": "git history",
    "find . -name .git -exec rm -rf {} +": "git history",
    "fd -e txt -x rm": {NOTES},
    # Replacing
    "cp README.md .env": {".env"},
    "mv README.md notes.txt": {NOTES},
    "ln -sf README.md notes.txt": {NOTES},
    "git mv -f README.md src/app.py": {APP},
    ": > notes.txt": {NOTES},
    "truncate -s 0 notes.txt": {NOTES},
    "git show HEAD:src/app.py > src/app.py": {APP},
    "cp -n README.md .env; cp notes.txt README.md; cp notes.txt src; mv src/app.py src/main.py": None,
    "sed s/a/b/ notes.txt > t && mv t notes.txt; echo x > notes.txt": None,
    ": >> notes.txt; sed -i d src/app.py": None,
    "rsync -a --delete docs/ src/": {*CHANGED, DRAFT},
    "rsync -a --delete --exclude '*.py' docs/ src/; rsync -a --delete docs src": None,
    "rsync -a --delete src/ host:/srv": "deletes files on host:/srv",
    # Reverting
    "git rm -rf .": CHANGED,
    "git rm -r --cached .; git rm src/app.py; git rm -f README.md": None,
    "git checkout -- $(git diff --name-only)": UNSTAGED,
    "git diff --name-only -z | xargs -0 git restore": UNSTAGED,
    "git checkout -- $(cat list)": "may discard",
    "git ls-files --others --exclude-standard | xargs rm": {DRAFT, NOTES},
    "git ls-files -oz --exclude-standard | xargs -0 rm": UNTRACKED,
    "git checkout src/app.py": {APP},
    "git checkout .": UNSTAGED,
    "git checkout HEAD -- src": CHANGED,
    "git checkout feature src/util.py": {"src/util.py"},
    "git checkout -- '*.py'": UNSTAGED,
    "cd docs && git restore :/src": UNSTAGED,
    "git restore -SW src/util.py": {"src/util.py"},
    "git restore src/util.py docs README.md; git restore --staged .; git checkout feature": None,
    'git checkout "$(git branch --show-current)"; git switch -c new; git reset --soft HEAD~1': None,
    "git checkout -f feature": CHANGED,
    "git switch --discard-changes feature": CHANGED,
    "git reset --hard": CHANGED,
    "cd / && git -C $OLDPWD/docs reset --hard": CHANGED,
    "mkdir x && cd x && git reset --hard": CHANGED,
    "git read-tree --reset -u HEAD": CHANGED,
    "git checkout-index -af": UNSTAGED,
    "git checkout-index -af --prefix=out/; git merge --abort; git rebase --abort": None,
    "git diff src/app.py | git apply -R": {APP},
    "git clean -fd": UNTRACKED,
    "git clean -qf -e notes.txt": {DRAFT},
    "git clean -fdX": {".env", *IGNORED},
    "git clean -fdx build .venv tests; git clean -nfd": None,
    "git clone . x && cd x && git reset --hard HEAD~1": None,
    "git clone https://example.invalid/a.git && git -C a clean -fdx && git -C a branch -D feature": None,
    'cd "$(mktemp -d)" && git init && git reset --hard': None,
    "git worktree add ../w && cd ../w && git checkout -f .": None,
    "git clone . x; cd x; git reset --hard": CHANGED,
    'git -C "$(cat x)" stash && git -C "$(cat y)" reset --hard': "only when it runs",
    "git reset --merge": {"src/util.py", "src/staged.py"},
    "git reset --keep": None,
    # The same in other words
    "git diff src/app.py | patch -R -p1": {APP},
    "git diff | patch -p1 -d ../tmp; git diff | patch -R -p1 --dry-run": None,
    "git cat-file -p HEAD:src/app.py > src/app.py": {APP},
    "git show HEAD:src/app.py | tee src/app.py": {APP},
    "git show HEAD:src/app.py | tee -a notes.txt; echo x | tee notes.txt": None,
    "git show HEAD:scripts/run.sh | sh": "known only when it runs",
    "git archive HEAD src/app.py | tar -xf -": {APP},
    "git archive HEAD | tar x -C ../tmp; git archive HEAD | tar t": None,
    "install -m 644 README.md notes.txt": {NOTES},
    "install -d src; install notes.txt docs; dd if=notes.txt of=new; dd if=notes.txt of=/dev/null": None,
    "dd if=/dev/zero of=notes.txt count=1": {NOTES},
    "mv notes.txt /dev/null": {NOTES},
    "python3 -c 'import shutil; shutil.rmtree(\"drafts\")'": {PLAN},
    "uv run python - <<'E'\nfrom pathlib import Path\nPath('notes.txt').unlink()\nE": {NOTES},
    "python -c 'import os\nfor it in os.listdir(): os.remove(it)'": "known only when it runs",
    'python -c \'print("os.remove(x)"); [1].remove(1); shutil.rmtree("build")\'': None,
    "node -e \"fs.rmSync('drafts', {recursive: true})\"": {PLAN},
    # What the command saves first
    "git stash -m x && git fetch && git reset --hard && git checkout .": None,
    "git stash -u && git clean -fd && rm -rf src": None,
    "git stash && git clean -fd": UNTRACKED,
    "git stash; git reset --hard": CHANGED,
    "git stash push docs && git reset --hard": CHANGED,
    "git stash && git stash pop && git reset --hard": CHANGED,
    "git stash && git -c alias.back='stash pop' back && git reset --hard": CHANGED,
    "git config alias.back 'stash pop'; git stash && git back && git reset --hard": CHANGED,
    "git add -A && git commit -m x && rm -rf src": None,
    "git commit -am x && rm -rf src": {DRAFT},
    "git commit -m x && git reset --hard": UNSTAGED,
    "git commit -am x && git reset --hard HEAD~1": CHANGED,
    "git add -A && git stash && git clean -fd && git reset --hard": None,
    "git commit -am x && git reset --soft HEAD~1 && git reset --hard": CHANGED,
    # What the command exposes first
    "git add . && git reset --hard": CHANGED | UNTRACKED,
    "git add notes.txt; git rm -f notes.txt": {NOTES},
    "git reset && git checkout src/util.py": {"src/util.py"},
    "git restore --staged . && git clean -f src": {DRAFT, "src/staged.py"},
    "git rm --cached src/app.py && git clean -f src": {DRAFT, APP},
    "mv src/app.py src/old.py && git clean -f src": {DRAFT, APP},
    "mv drafts/* docs/ && mv docs drafts/ && rm -r drafts": {PLAN},
    "mv drafts/* docs/ && rm -r dr*s do*s": {PLAN},
    "rm -rf ~/diary.txt notes.txt": "outside the project, and deletes work that exists nowhere else: notes",
    # Stashes
    "git stash drop": STASH,
    "git stash drop -q stash@{0}": STASH,
    "git stash clear": STASH,
    "git reflog expire --expire=now --all": STASH,
    "git stash drop 1; git stash list; git stash pop": None,
    "git stash apply && git stash drop": None,
    "git stash apply; git stash drop": STASH,
    "git stash && make && git stash apply && git stash drop": None,
    "git stash && git stash drop": "just stashed",
    "git stash pop && git checkout README.md": "README.md (just taken from the stash)",
    # Branches
    "git branch -D feature": FEATURE,
    "git branch --delete --force merged feature": FEATURE,
    "git branch | grep -v main | xargs git branch -D": FEATURE,
    "git branch -f feature main": FEATURE,
    "git branch -M merged feature": FEATURE,
    "git fetch origin +main:feature": FEATURE,
    "git checkout $(git rev-list -n1 HEAD); git checkout $(git log --format=%h -1); git fetch -f": None,
    "git checkout -B feature": FEATURE,
    "git switch -C feature main": FEATURE,
    "git update-ref -d refs/heads/feature": FEATURE,
    "git stash && git checkout feature && git reset --hard HEAD~1": FEATURE,
    "git stash && git checkout feature && git reset --hard origin/unfetched": FEATURE,
    "git stash && git checkout -b new && git reset --hard HEAD~1": None,
    "git branch -D merged missing; git branch -d feature; git tag -d v1; git branch -M trunk": None,
    "git branch --merged | grep -v main | xargs git branch -D": None,
    "git merge feature && git branch -D feature": None,
    "git merge feature; git branch -D feature": FEATURE,
    "git branch kept feature && git branch -D feature": None,
    "git checkout -b t && git commit -am x && git checkout main && git branch -D t": "just committed",
    # Worktrees
    "git worktree remove --force ../dirty": "idea.txt (untracked)",
    "git worktree remove -f dirty": "idea.txt (untracked)",
    "git worktree remove ../dirty; git worktree remove --force ../tidy; git worktree prune": None,
}


@pytest.mark.parametrize("command", LIVED_IN)
def test_in_the_lived_in_repository(shared, command):
    shared.check(command, LIVED_IN[command])


@pytest.mark.parametrize(
    ("state", "command", "expected"),
    [
        ("git stash -q", "git reset --hard HEAD~1", None),
        ("git commit -qam mine", "git reset --hard HEAD~1", "mine (commit)"),
        ("git commit -qam mine; echo x > README.md", "git reset --hard HEAD~1", "changes), "),
        ("git commit -qam mine", "git reset HEAD~1 && git checkout .", "mine (commit)"),
        ("git branch docs", "git checkout -f docs", CHANGED),
        ("git commit -qam mine", "git branch backup && git reset --hard HEAD~1", None),
        ("git stash -q; echo x > src/feature.py", "git reset --hard feature", {"src/feature.py"}),
        ("git branch twin feature", "git branch -D feature", None),
        ("git branch twin feature", "git branch -D twin && git branch -D feature", FEATURE),
        ("git tag only feature; git branch -D feature", "git tag -d only", FEATURE),
        ("git stash -q; git merge --squash feature; git commit -m squashed", "git branch -D feature", None),
        ("git stash apply", "git stash drop", None),
        ("git stash -qu -- notes.txt", "git stash drop", "(notes.txt)"),
        ("echo x >> vendor/lib/lib.py", "rm -rf vendor", {"vendor/lib/lib.py"}),
        ("echo x >> vendor/lib/lib.py", "git submodule deinit -f vendor/lib", {"vendor/lib/lib.py"}),
        ("git clone -q . docs/copy", "rm -rf docs", None),
        ("git clone -q . docs/copy; echo x > docs/copy/new", "rm -rf docs", {"docs/copy/new"}),
        ("cp -r .git docs/.git", "rm -rf docs/.git", "docs: "),
        ("git worktree add ../w; echo x > ../w/.env", "git worktree remove ../w", "looks secret"),
        ("git update-index --skip-worktree README.md; echo x > README.md", "rm README.md", {"README.md"}),
        ("git stash -q; git merge --no-ff --no-commit feature", "git merge --abort", {"src/feature.py"}),
        ("echo x > 'a\"b'", "git clean -f 'a*'", {'a"b'}),
        ("rm -rf .git", "rm -rf tests .venv", {"tests/test_util.py"}),
        ("git config alias.nuke 'reset --hard'", "git Nuke HEAD", CHANGED),
        ("git config alias.p push; git config alias.pf 'p -f'", "git pf origin", "force-pushes"),
        ("git config alias.p push", "git p origin; git unheard-of", None),
        ("git config alias.x '!rm -rf'", "git -C docs x .git", "git history"),
        ("git config alias.x '!f() { git log \"$1\"; }; f'", "git x main", None),
        ("git config alias.x x", "git x", "over 5 deep"),
        (
            "echo out/ >> .gitignore; mkdir -p out/a/b/c/d/e; cd out/a/b/c/d; touch a.js cacert.pem e/.env",
            "rm -rf out",
            {"out/a/b/c/d/e/.env"},
        ),
        (
            "echo out/ >> .gitignore; git clone -q . out/a/b/c/d; echo x > out/a/b/c/d/new",
            "rm -rf out",
            {"out/a/b/c/d/new"},
        ),
        ("echo junk > .git/index", "rm notes.txt", "git could not say"),
    ],
)
def test_in_other_states(desk, state, command, expected):
    desk.run(state)
    desk.check(command, expected)


FORMAT = "for f in $(git ls-files '*.py' -co --exclude-standard); do cat $f - > $f~ <<< '#'; mv $f~ $f; done"
# Run from a file, so that guard sees none of the names.
UNSEEN = "echo 'eval \"$SCRIPT\"' > ../unseen.sh"


def unseen(script):
    return f"SCRIPT='{script.replace(chr(39), chr(34))}' bash ../unseen.sh"


@pytest.mark.parametrize(
    ("steps", "checks"),
    [
        (
            [
                "mkdir -p a/b; echo x > a/b/c; echo x >> README.md",
                unseen("echo x > made; echo x > src/made.py"),
            ],
            {"rm -rf a made src/made.py; git checkout README.md": None, "rm -rf src": {*CHANGED, DRAFT}},
        ),
        (["echo x >> src/app.py; echo x >> .env"], {"git restore src/app.py": {APP}, "rm .env": {".env"}}),
        (
            [unseen(FORMAT), "prompt"],
            {"git checkout tests": None, "git reset --hard": CHANGED, "git clean -f src": {DRAFT}},
        ),
        (["echo x > made", "user: echo y >> made"], {"rm made": {"made"}}),
        (["echo x > made", "user: echo y >> made", "echo z >> made"], {"rm made": {"made"}}),
        (
            ["echo x > made", "user: echo y >> made", "prompt", unseen("echo z >> made")],
            {"rm made": {"made"}},
        ),
        (["user: echo y >> README.md", "echo z >> README.md"], {"git checkout README.md": {"README.md"}}),
        (
            ["user: echo y >> tests/test_util.py; echo y > idea.py", unseen(FORMAT)],
            {"git checkout tests": {"tests/test_util.py"}, "rm idea.py": {"idea.py"}},
        ),
        (["user: echo y > idea.py", "find . -name 'i*.py' | xargs sed -i s/y/z/"], {"rm i*.py": {"idea.py"}}),
        (["git stash -q", "user: echo y >> README.md", "git stash -q"], {"git stash drop": "README.md"}),
        (
            [
                "git stash -qu; git switch -qc try",
                "user: echo y > idea",
                "git add .; git commit -qm all; git switch -q main",
            ],
            {"git branch -D try": "all (commit)"},
        ),
        (
            [unseen(FORMAT), "git commit -qam all", "git reset -q --soft HEAD~1"],
            {"git reset --hard": CHANGED},
        ),
        (["echo x > made", "mv made moved"], {"rm moved": None}),
        (["mv notes.txt a.txt", unseen("echo x >> a.txt")], {"rm a.txt": {"a.txt"}}),
        (["mkdir ../tmp; mv src ../tmp/old"], {"rm -rf ../tmp/old": "old/draft.py"}),
        (["echo out/ >> .gitignore; mkdir out; mv notes.txt out"], {"rm -r out": {"out/notes.txt"}}),
        (["git mv README.md READ.md"], {"rm READ.md": None}),
        (["tar cf ../a.tar notes.txt", "mkdir x; tar xf ../a.tar -C x"], {"rm -r x": None}),
        (
            ["mkdir -p ~/.config; echo x > ~/.config/made"],
            {"rm ~/.config/made": None, "rm -r ~/.config": "outside"},
        ),
        (["echo a > dev.log &  wait", "user: echo later >> dev.log"], {"rm dev.log": None}),
        (["echo x > new.txt"], {"mv new.txt notes.txt": None}),
        (["git commit -qam all", "echo x >> src/app.py"], {"git checkout src/app.py": None}),
        (["git commit -qam all", "git reset -q --soft HEAD~1"], {"git reset --hard": CHANGED}),
        (["user: git commit -qam all", "prompt", unseen(FORMAT), "prompt"], {"git checkout .": None}),
        (
            ["echo x >> tests/test_util.py; git stash -q -- tests"],
            {"git stash drop": None, "git stash clear": STASH[10:]},
        ),
        (["git stash -q", "prompt"], {"git stash drop": "src/app.py"}),
        (["git stash -q", "prompt", "git stash pop -q"], {"git checkout src/app.py": {APP}}),
        (["git stash pop -q"], {"git checkout README.md": {"README.md"}}),
        (
            ["git switch -qc try; echo x > made; git add made; git commit -qm mine made; git switch -q main"],
            {"git branch -D try": None, "git branch -D feature": FEATURE},
        ),
        (
            ["git switch -qc try; git commit -qam all; git switch -q main"],
            {"git branch -D try": "all (commit)"},
        ),
        (
            ["git stash -q; git switch -q feature; git commit -q --amend -m again"],
            {"git reset --hard main": "again"},
        ),
        (["git worktree add -q ../w; echo x > ../w/made"], {"git worktree remove --force ../w": None}),
        (
            ["git init -q x; cd x; echo x > a; git add a; git -c user.name=a -c user.email=a@b commit -qm a"],
            {"rm -rf x": None},
        ),
        (
            [
                "user: rm -rf .git vendor",
                "prompt",
                unseen("echo x > made; echo x >> README.md"),
                "git init -q",
            ],
            {"rm -rf made .git": None, "rm README.md": {"README.md"}},
        ),
    ],
)
def test_the_model_may_destroy_what_it_made_and_nothing_else(desk, steps, checks):
    desk.run(UNSEEN)
    desk.prompt()
    for step in steps:
        if step == "prompt":
            desk.prompt()
        elif step.startswith("user: "):
            desk.user(step.removeprefix("user: "))
        else:
            desk.model(step)
    for command, expected in checks.items():
        desk.check(command, expected)


def test_a_long_command_accounts_only_for_what_it_is_known_to_write(desk):
    desk.run(UNSEEN)
    desk.prompt()
    saves = unseen(
        "echo y > idea; echo y >> README.md; echo y >> tests/test_util.py; mkdir app; echo x > app/a"
    )
    desk.model(f"{saves} tests/test_util.py app > report", earlier=LONG_CALL)
    desk.check("rm -r app report", None)
    desk.check("rm idea; git checkout README.md tests", {"idea", "README.md", "tests/test_util.py"})


def test_what_a_long_command_commits_or_stashes_at_its_end_may_be_the_users(desk):
    desk.user(f"{UNSEEN}; git stash -qu; git switch -qc try")
    desk.prompt()
    put_away = (
        "echo y >> README.md; git commit -qam all; echo y >> README.md; git stash -q; git switch -q main"
    )
    desk.model(unseen(put_away), earlier=LONG_CALL + 2 * SECOND)
    desk.check("git branch -D try", "all (commit)")
    desk.check("git stash drop", "README.md")


def test_a_save_during_a_call_that_writes_only_what_it_names_is_the_users(desk):
    desk.prompt()
    desk.model("echo x > made; cp made twin", meanwhile="echo y > idea; echo y >> README.md")
    desk.check("rm made twin idea; git checkout README.md", {"idea", "README.md"})


def test_a_save_during_any_other_command_can_be_had_back_or_asks(desk, monkeypatch):
    desk.run(f"{UNSEEN}; echo out/ >> .gitignore")
    desk.prompt()
    saves = "echo MINE > idea; echo MINE > README.md; echo MINE > docs/plan; echo MINE > my.key"
    desk.model(unseen("echo x > made; mkdir out; echo x > out/a"), meanwhile=saves)
    desk.model("echo x >> idea; mv docs/plan docs/moved")
    kept = desk.copies("rm -r idea docs out/a; git checkout README.md")
    assert kept == {"idea": "MINE\nx\n", "README.md": "MINE\n", "docs/moved": "MINE\n"}
    desk.check("rm my.key", {"my.key"})
    desk.model("echo x >> my.key")
    desk.check("rm my.key", {"my.key"})
    monkeypatch.setattr(copies, "MAX_BYTES", 3)
    desk.check("rm made README.md", "may be yours: README.md (too much to copy)")


def test_a_save_that_a_command_commits_or_stashes_can_be_had_back_or_asks(desk, monkeypatch):
    monkeypatch.setattr("piplug_guard.writes.LONG_CALL", 600 * SECOND)
    desk.user("git stash -qu; git config diff.noprefix true")
    desk.prompt()
    commit = "git switch -qc {0}; git add .; git commit -qm {0}; git switch -q main"
    desk.model(commit.format("try"), meanwhile="echo MINE > idea")
    desk.model(commit.format("keys"), meanwhile="echo MINE > my.key")
    desk.model("git stash -qu", meanwhile="echo MINE > plan; echo MINE > README.md")
    desk.check("git branch -D keys", "keys (holds a secret)")
    assert len(desk.copies("git branch -D try; git stash drop")) == 2
    desk.run("git apply ../copies/*/*.patch")
    assert [(desk.path / it).read_text() for it in ("idea", "plan", "README.md")] == ["MINE\n"] * 3


def test_old_copies_go_and_then_those_that_do_not_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(copies, "_MAX_STORED_BYTES", 25)
    for name in "1234":
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text("ten bytes." * (name != "3"))
    os.utime(tmp_path / "3", (0, 0))
    copies.trim(tmp_path)
    assert sorted(it.name for it in tmp_path.iterdir()) == ["2", "4"]


def test_spans_are_found_in_whatever_order_they_end():
    known, chance = Authorship(), random.Random(0)
    spans = [Span(start, start + chance.randrange(9)) for start in chance.sample(range(1, 300), 40)]
    known.learn(Notes(spans=spans))
    for moment in range(1, 310):
        assert known.ran_at(moment) == any(it.start <= moment <= it.end for it in spans)


def test_a_survey_leaves_alone_what_a_running_call_may_have_written(desk):
    desk.prompt()
    write = Write(needs_survey=True)
    write.begin(desk.known)
    desk.run("echo x > made; echo x >> notes.txt")
    desk.known.learn(Notes(marks=survey(desk.path, desk.known, until=write.started, in_run=True)))
    desk.known.learn(write.end(desk.known))
    desk.check("rm made notes.txt", {NOTES})


@pytest.mark.parametrize("seed", range(4))
def test_whatever_both_do_in_turn_the_users_lines_ask_and_the_models_files_do_not(desk, seed):
    choose, names = (
        random.Random(seed).choice,
        ["README.md", "tests/test_util.py", "one", "two", "docs/three"],
    )
    desk.run(UNSEEN)
    desk.prompt()
    for step in range(20):
        name, moved = choose(names), f"moved{step}"
        match choose(["user", "named", "unseen", "move", "stash"]):
            case "user":
                desk.user(f"echo USER >> {name}")
            case "named":
                desk.model(f"echo {step} >> {name}")
            case "unseen":
                desk.model(unseen(f"(cat {name}; echo {step}) > ../new; mv ../new {name}"))
            case "move" if (desk.path / name).exists() and name not in names[:2]:
                desk.model(f"mv {name} {moved}")
                names[names.index(name)] = moved
            case "stash":
                desk.model("git stash -qu; git stash pop -q")
    for name in (it for it in names if (desk.path / it).exists()):
        desk.check(f"rm {name}", {name} if "USER" in (desk.path / name).read_text() else None)


@pytest.mark.parametrize("folder", ["src", "tmp/src"])
def test_a_project_inside_a_repository_of_dotfiles(desk, monkeypatch, folder):
    desk.user("mkdir tmp; cp -r src tmp/; echo tmp/ >> .gitignore")
    monkeypatch.setenv("HOME", str(desk.path))
    inner = Desk(desk.path / folder)
    inner.user(UNSEEN)
    inner.prompt()
    inner.model(unseen("echo x >> app.py; echo x > made"))
    inner.check("rm app.py made", {"app.py"})


def test_a_folder_with_more_unsaved_files_than_can_be_marked(desk):
    desk.user(f"{UNSEEN}; mkdir many; cd many; seq 1500 | split -l 1 -a 3")
    desk.prompt()
    desk.model(f"echo x > many/made; {unseen('echo x >> many/xaaa; echo x > made')}")
    assert len(desk.known.notes.marks) < 20
    desk.check("rm made many/made", None)
    desk.check("rm many/xaaa", {"many/xaaa"})
    desk.check("rm -r many", "and at least 495 more")
    desk.check("find many -type f | xargs -I{} rm {}", "and at least 495 more")
    desk.check('find many -type f | while read f; do rm "$f"; done', "the rest was not judged")
    desk.check("mv many/* docs && rm -r many", None)


def test_a_command_that_destroys_nothing_runs_no_git(shared, monkeypatch):
    for name in "run_git", "read_status":
        monkeypatch.setattr(repository, name, lambda *words, **_: pytest.fail(f"git ran: {words}"))
    shared.check(
        "git add -A && git commit -m x && git push; git checkout -b x; git switch main\n"
        "git stash; git stash pop; npm test; cp README.md new.md; mv new.md x\n"
        "git branch -d x; git tag v1; git merge x; git rebase main; git reset HEAD~1; git worktree add ../x\n"
        "git diff --name-only | xargs wc > count.txt; sed -i s/a/b/ src/*.py\n"
        "rm -rf missing web/node_modules src/__pycache__ .venv; find . -name '*.pyc' -delete",
        None,
    )


def test_git_bash_paths_reach_the_same_files(shared, monkeypatch):
    """Simulated: drive C is the folder that holds the project."""

    def on_drive(word):
        return native_path(word, windows=True).replace("C:", str(shared.path.parent)).replace("\\", "/")

    monkeypatch.setattr(calls, "native_path", lambda word: on_drive(word) if word[:3] == "/c/" else word)
    shared.check("cd /c/project && git checkout -- .", UNSTAGED)
    shared.check("git -C /c/project checkout -- .", UNSTAGED)
    shared.check("rm /c/project/notes.txt; rm -rf /c/project/build", {NOTES})


def test_a_file_system_that_ignores_case(shared, monkeypatch):
    """Simulated: a name in capitals finds the file."""
    lstat = os.lstat
    monkeypatch.setattr(
        os, "lstat", lambda path, **more: lstat(os.fspath(path).replace("SRC", "src"), **more)
    )
    shared.check("rm -rf SRC", {*CHANGED, DRAFT})
    shared.check("rm -rf .GIT", "git history")


def test_with_no_git_program_every_file_counts(shared, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(os.devnull)))
    shared.check("rm README.md", "README.md (not in git)")


@pytest.mark.parametrize(
    ("command", "apart"),
    [
        ("make test && git checkout .", True),
        ("pytest; git reset --hard", True),
        ("sleep 60; cd src && git restore app.py", True),
        ("npm test || git clean -fd", True),
        ("make; git checkout HEAD -- gone.py", True),
        ("make; git switch -f main", True),
        ("git checkout . && make test", False),
        ("git fetch && echo now > log && git reset --hard", False),
        ("make; git checkout feature; git checkout -b src; git restore --staged .; git clean -n", False),
        ("make && git clone . x && cd x && git reset --hard", False),
    ],
)
def test_files_are_not_reverted_after_a_program_that_may_take_long(shared, command, apart):
    assert bool(shared.review(command).late_revert()) == apart
