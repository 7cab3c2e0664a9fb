# Find Python 3.11 or later and hand over to launch.py. Set PYTHON to choose the interpreter.
suitable() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; }
launch="$(dirname "$0")/launch.py"

if [ -n "${PYTHON:-}" ]; then
  suitable "$PYTHON" && exec "$PYTHON" "$launch" "$@"
  echo "error: PYTHON=$PYTHON is not Python 3.11 or later. Point it at one, or unset it." >&2
  exit 1
fi
for python in python3 python3.13 python3.12 python3.11 python3.14 python; do
  suitable "$python" && exec "$python" "$launch" "$@"
done
found=$(python3 --version 2>/dev/null) || found="no working python3"
echo "error: Python 3.11 or later is needed, and PATH has $found." >&2
echo "Install a newer Python, or name one: PYTHON=/path/to/python3 ./scripts/$1" >&2
exit 1
