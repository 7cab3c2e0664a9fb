from contemplative_agent.cli.main import entry

entry()
