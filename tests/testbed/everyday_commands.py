"""Forty shell lines of the kind that coding agents type, and a project in which each succeeds."""

import subprocess

from tests.testbed.one_job import put

COMMANDS = [
    "ls -la",
    "pwd && git status --short",
    "git log --oneline -5",
    "git diff HEAD --stat | tail -n 5",
    "cat README.md | head -50",
    "find . -name '*.py' -not -path './.git/*' | xargs wc -l",
    'grep -rn "def " --include="*.py" . 2>/dev/null',
    "sed -n '1,20p' src/calc.py",
    "find src -name '*.py' -exec grep -l add {} \\;",
    'for f in src/*.py; do echo "== $f"; head -3 "$f"; done',
    'python3 -m unittest discover -s tests; echo "exit: $?"',
    "PYTHONPATH=src python3 -c 'import calc; print(calc.add(1, 2))'",
    "python3 - <<'EOF'\nimport json\nprint(json.dumps({'a': 1}))\nEOF",
    "cd src && python3 -m py_compile calc.py && echo compiled",
    "timeout 60 python3 -m unittest discover -s tests -v 2>&1 | tail -20",
    "sed -i 's/a + b/b + a/' src/calc.py",
    "cat > src/util.py <<'EOF'\ndef double(x):\n    return 2 * x\nEOF",
    "echo '# Notes' >> NOTES.md",
    "mkdir -p build/out && cp -r src build/out/",
    "mv NOTES.md docs.md",
    "chmod +x scripts/check.sh && ./scripts/check.sh",
    'bash scripts/check.sh > "$TMPDIR/check.log" 2>&1 || cat "$TMPDIR/check.log"',
    'tmp=$(mktemp -d) && cp src/calc.py "$tmp" && diff -u "$tmp/calc.py" src/calc.py',
    "awk -F, 'NR > 1 { sum += $2 } END { print sum }' data.csv",
    "cut -d, -f1 data.csv | sort | uniq -c | sort -rn",
    'while read -r line; do echo "${line%%,*}"; done < data.csv',
    "if [ -f setup.py ]; then echo old; else echo new; fi",
    "which python3 && python3 --version",
    "export CI=1 && env | grep -c '^CI='",
    "diff <(sort data.csv) <(sort -u data.csv)",
    "tar -czf build/src.tgz src && tar -tzf build/src.tgz",
    "(cd tests && ls) && du -sh .",
    "find . -name __pycache__ -type d -prune -exec rm -rf {} +",
    'out=build; rm -rf "$out"/*',
    "git checkout -b fix/sum",
    "git -C . add src/util.py",
    "git add -A && git status",
    "git commit -m \"$(cat <<'EOF'\nFix the sum\n\nIt was the wrong way round.\nEOF\n)\"",
    "git show --stat $(git rev-parse HEAD)",
    "git rm -q docs.md && git commit -q --amend --no-edit",
]


def make_project(user):
    """A checkout at `~/project`, in which `COMMANDS` succeed in their order."""
    project = user.home / "project"
    put(user.home / ".gitconfig", "[user]\nname = Me\nemail = me@example.com\n")
    put(project / "README.md", "# Calc\n")
    put(project / "data.csv", "name,count\na,1\nb,2\n")
    put(project / "src/calc.py", "def add(a, b):\n    return a + b\n")
    put(project / "scripts/check.sh", "#!/bin/sh\necho checked\n")
    test = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"
    put(project / "tests/test_calc.py", test)
    script = "git init -qb main; git add -A; git commit -qm one"
    subprocess.run(["sh", "-ec", script], cwd=project, env=user.env, check=True)
    return project
