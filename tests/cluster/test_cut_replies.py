"""A reply that its node could not finish never looks whole, even to HTTP/1.0, which nginx speaks by default."""
import signal
import socket
import subprocess
import threading
import unittest

from harness import DENDRO, HOST, PATIENCE_SECONDS, Cluster, random_values
from proxy_case import Nginx

# Each answer is far larger than the buffers between the node and a client that has stopped reading.
ROWS = 200_000
READINGS = "/sensors/acme/readings?format=csv"


def add_readings(cluster):
    rows = "".join(f"{1_700_000_000 + step},{step}\n" for step in range(ROWS))
    cluster.run("ingest", "-", "--company", "acme", "--serial", "s" * 200, stdin=f"time,tilt\n{rows}".encode())


def ask_as_http_1_0(cluster):
    """Returns the connection once the reply has begun."""
    wire = socket.create_connection((HOST, cluster.nodes[0].port), PATIENCE_SECONDS)
    token = f"Authorization: Bearer {cluster.keys.secret}\r\n" if cluster.keys else ""
    if cluster.keys:
        wire = cluster.keys.tls.wrap_socket(wire, server_hostname=HOST)
    wire.sendall(f"GET {READINGS} HTTP/1.0\r\n{token}\r\n".encode())
    assert wire.recv(12) == b"HTTP/1.1 200"
    return wire


class DirectTest(unittest.TestCase):
    def test_an_unfinished_reply_ends_in_a_reset_however_the_node_ends(self):
        for secure in (False, True):
            with Cluster(1, secure=secure) as cluster:
                add_readings(cluster)
                for how in (signal.SIGKILL, signal.SIGTERM):
                    with self.subTest(secure=secure, how=how), ask_as_http_1_0(cluster) as wire:
                        cluster.nodes[0].stop(how)
                        cluster.restart()
                        with self.assertRaises(ConnectionResetError):
                            while socket.socket.recv(wire, 1 << 20):  # Below TLS, which would hide how it ended.
                                pass

    def test_the_end_of_a_whole_reply_reaches_a_slow_reader_even_after_the_node_has_died(self):
        for secure in (False, True):
            with self.subTest(secure=secure), Cluster(1, secure=secure) as cluster:
                add_readings(cluster)
                node = cluster.nodes[0]
                whole = node.get(READINGS).body
                with ask_as_http_1_0(cluster) as wire:
                    own_port = wire.getsockname()[1]
                    received = bytearray()
                    while not is_closing(node.port, own_port):
                        received += wire.recv(1 << 20 if len(received) < len(whole) - (4 << 20) else 16_384)
                    self.assertLess(len(received), len(whole))
                    node.kill()
                    while piece := wire.recv(1 << 20):
                        received += piece
                self.assertTrue(received.partition(b"\r\n\r\n")[2] == whole)


def is_closing(port, peer_port):
    """Whether the node has handed all of the reply to the kernel."""
    return not subprocess.run(["ss", "-Htn", "state", "established", f"sport = :{port} and dport = :{peer_port}"],
                              capture_output=True, check=True).stdout


def relay_once(listener, port, when_begun):
    """Passes one request on, and calls `when_begun` before it reads more than the beginning of the reply."""
    with listener.accept()[0] as client, socket.create_connection((HOST, port), PATIENCE_SECONDS) as server:
        server.sendall(client.recv(1 << 16).replace(b"\r\n", b"\r\nConnection: close\r\n", 1))
        client.sendall(server.recv(1 << 16))
        when_begun()
        while piece := server.recv(1 << 20):
            client.sendall(piece)


class ThroughNginxTest(unittest.TestCase):
    def test_every_command_that_streams_fails_when_the_node_is_killed(self):
        # Without a temporary file, nginx takes the reply no faster than its client does.
        with Cluster(1) as cluster, Nginx.plain(cluster, more="proxy_max_temp_file_size 0;") as proxy:
            node = cluster.nodes[0]
            add_readings(cluster)
            node.put_all(random_values(40, 1 << 20))
            for part in range(2):
                node.put_batch("/buckets/long", [dict(key=f"{part}{n}".ljust(4000, "k"), value="", indexes={"n_int": 1})
                                                 for n in range(5000)])
            cluster.run("table", "define", "notes", '{"fields": {"text": "string"}}')
            rows = "".join(f"{n},{'x' * 100_000}\n" for n in range(400))
            cluster.run("import", "notes", "-", stdin=f"id,text\n{rows}".encode())

            for command in (["query", "--company", "acme"], ["export", "notes"], ["backup", "-", "--bucket", "bulk"],
                            ["keys", "long"], ["index", "long", "n_int", "1"]):
                with self.subTest(command[0]), socket.create_server((HOST, 0)) as listener:
                    listener.settimeout(PATIENCE_SECONDS)
                    relay = threading.Thread(target=relay_once, args=(listener, proxy.port, node.kill))
                    relay.start()
                    result = subprocess.run([DENDRO, *command, "--url", f"{HOST}:{listener.getsockname()[1]}"],
                                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=300)
                    relay.join()
                    cluster.restart()
                    self.assertEqual(result.returncode, 1)
                    self.assertIn(b"the reply was cut off", result.stderr)
