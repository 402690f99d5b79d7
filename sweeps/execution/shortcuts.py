"""A quicker start for a local Ray. It uses Ray's private API, so it applies only to versions that were tested."""

import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# Before 2.54, a node does not start without its agents.
TESTED_VERSIONS = {"2.54.0", "2.54.1", "2.55.0", "2.55.1", "2.56.0", "2.56.1", "2.57.0", "2.57.1"}
TESTED_VERSIONS |= {"2.58.0", "2.58.1", "2.58.2", "2.59.0", "2.60.0", "2.60.1", "2.61.0"}
_AGENT_PORTS = ("metrics-agent-port", "metrics_export_port", "runtime_env_agent_port", "dashboard_agent_listen_port")


@contextmanager
def fewer_processes(version: str) -> Iterator[None]:
    """For a block that holds a Ray: it does without its monitors and agents, which take two seconds to start."""
    with ExitStack() as stack:
        if version in TESTED_VERSIONS:
            from ray._private import node, services

            holder = stack.enter_context(socket.socket())  # a port that refuses every connection
            holder.bind(("127.0.0.1", 0))
            replacements = [
                (node.Node, "start_monitor", lambda *_: None),
                (node.Node, "start_log_monitor", lambda *_: None),
                (services, "start_ray_process", _without_agents(services.start_ray_process, holder.getsockname()[1])),
            ]
            for owner, name, replacement in replacements:
                stack.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, replacement)
        yield


def _without_agents(start_ray_process: Callable[..., Any], port: int) -> Callable[..., Any]:
    """The node's agents become `cat`, which ends with the pipe from its parent. Given ports, it waits for neither."""
    replaced = {f"--{agent}_agent_command": 'sh -c "exec cat"' for agent in ("dashboard", "runtime_env")}
    replaced |= {f"--{name}": str(port) for name in _AGENT_PORTS}

    def start(command: list[str], kind: str, **options: Any) -> Any:
        if kind == "raylet":
            command = [word for word in command if word.partition("=")[0] not in replaced]
            command += [f"{option}={value}" for option, value in replaced.items()]
        return start_ray_process(command, kind, **options)

    return start
