"""What hive starts as a server: `python mcp_launcher.py SOCKET NAME STARTS [PORT_FILE]`."""

import json
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as server:
    server.connect(sys.argv[1])
    order = json.dumps([sys.argv[2:], os.path.realpath("."), dict(os.environ)])
    socket.send_fds(server, [order.encode()], [0, 1, 2])
    server.recv(1)
