"""A name server on loopback, which knows only the names that a test gives it."""

import socketserver
import struct
import threading
from ipaddress import ip_address

_TYPES = {4: 1, 6: 28}


class NameServer(socketserver.UDPServer):
    """For `crawl.dns_servers`. `silent` names get no answer, unknown ones NXDOMAIN."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Query)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.names = {}
        self.silent = set()
        #: Every name gets SERVFAIL.
        self.is_failing = False
        #: The names whose IPv4 address was asked for, in order.
        self.asked = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_exception):
        self.shutdown()
        self.server_close()


class _Query(socketserver.BaseRequestHandler):
    def handle(self):
        query, connection = self.request
        at, labels = 12, []
        while length := query[at]:
            labels.append(query[at + 1 : at + 1 + length].decode().lower())
            at += 1 + length
        name, (kind,) = ".".join(labels), struct.unpack_from("!H", query, at + 1)
        if kind == _TYPES[4]:
            self.server.asked.append(name)
        if name in self.server.silent:
            return
        addresses = map(ip_address, self.server.names.get(name, ()))
        records = [
            struct.pack("!HHHIH", 0xC00C, kind, 1, 60, len(address.packed)) + address.packed
            for address in addresses
            if _TYPES[address.version] == kind
        ]
        flags = 0x8180 if name in self.server.names else 0x8183
        if self.server.is_failing:
            flags, records = 0x8182, []
        header = query[:2] + struct.pack("!HHHHH", flags, 1, len(records), 0, 0)
        connection.sendto(header + query[12 : at + 5] + b"".join(records), self.client_address)
