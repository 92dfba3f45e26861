"""The macOS sandbox: `sandbox-exec` with a profile, in which the last matching rule wins."""

from pathlib import Path

from agents.sandbox.sandbox import Access, Policy, Sandbox

_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read ipc-posix* pseudo-tty user-preference-read)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-write-data file-ioctl
  (regex #"^/dev/(null|zero|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+)$"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""
_NETWORK = """\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))"""
_RULES: dict[Access, str] = {
    "write": "(allow file-read* file-write* network-bind network-outbound {place})",
    "read": "(allow file-read* {place}) (deny file-write* network-outbound {place})",
    # Metadata stays readable, since it is needed to resolve an allowed path below a hidden one.
    "none": "(deny file-read* file-write* network-outbound {place})"
    " (allow file-read-metadata {place})",
}


class Seatbelt(Sandbox):
    name = "sandbox-exec"

    def prefix(self, policy: Policy) -> list[str]:
        temporary = self.temporary(policy)
        temporary.mkdir(mode=0o700, parents=True, exist_ok=True)
        access_by_path: dict[Path, Access] = {**policy.access_by_path, temporary: "write"}
        profile, parameters = [_BASE, _NETWORK if policy.network else ""], []
        # Pass paths as parameters, so that nothing in a path can be read as a rule.
        for index, (path, access) in enumerate(sorted(access_by_path.items())):
            profile.append(_RULES[access].format(place=f'(subpath (param "PLACE{index}"))'))
            parameters.append(f"-DPLACE{index}={path}")
        return [self.program, "-p", "\n".join(profile), *parameters, "--"]

    def temporary(self, policy: Policy) -> Path:
        return policy.private / "tmp"
