"""macOS can deny a background program the local network, and reports that as a routing error."""

import sys

NO_ROUTE = "No route to host"


def with_denial_named(complaint: str) -> str:
    if sys.platform == "darwin" and NO_ROUTE.lower() in complaint.lower():
        complaint += (
            " (macOS may be denying the local network: allow Python in System Settings > "
            "Privacy & Security > Local Network)"
        )
    return complaint
