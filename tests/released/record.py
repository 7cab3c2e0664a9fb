"""Record what a release offers. With that release installed: python -m tests.released.record

`examples/` holds its documented examples, copied by hand. Never record again to make a test pass.
"""

import json
import re
import tempfile
from pathlib import Path

import self_agent
from tests.released import shapes, surface
from tests.support.agent import running_agent


def save(name, data):
    Path(__file__).with_name(name).write_text(json.dumps(data, indent=1) + "\n")


def placeholders(files):
    return {path.name: sorted(set(re.findall(r"\{[\w-]+\}", path.read_text()))) for path in sorted(files)}


def main():
    with tempfile.TemporaryDirectory() as scratch, running_agent(Path(scratch)) as agent:
        save("surface.json", surface.describe(agent))
        prompts = {
            "contemplative-agent": placeholders(agent.home.glob("prompts/*.md")),
            "self-agent": placeholders(Path(self_agent.__file__).parent.glob("**/prompts/*.md")),
        }
        save("placeholders.json", prompts)
        save("shapes.json", shapes.describe(agent))


if __name__ == "__main__":
    main()
