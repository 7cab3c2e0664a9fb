from self_agent.cli import entry

entry()
