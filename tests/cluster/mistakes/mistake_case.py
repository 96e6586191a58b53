"""What the tests of undo, the audit log and corrections share."""
import json
import os
import pty
import subprocess

from harness import DENDRO, SharedClusterTest, bearer

MIDNIGHT = 1_705_363_200  # 2024-01-16 in UTC
DAY = ("--from", "2024-01-16", "--to", "2024-01-17")
ALL = ("--serial", "*", "--from", "0", "--to", "now")


def hourly(values, serial="A", start=MIDNIGHT):
    """A table from {hours after the start: value}."""
    return "serial,channel,unit,time,value\n" + "".join(
        f"{serial},c,kPa,{start + 3600 * hour},{value}\n" for hour, value in values.items())


class MistakeTest(SharedClusterTest):
    secure = True

    def outcome(self, *arguments, stdin=""):
        return json.loads(self.cluster.run(*arguments, "--json", stdin=stdin.encode()))

    def sensors(self, command, *flags, stdin=""):
        return self.outcome(command, "--company", self.name, *flags, stdin=stdin)

    def ingest(self, values, *flags, **table):
        return self.sensors("ingest", "-", *flags, stdin=hourly(values, **table))

    def undo(self, done, *flags):
        return self.outcome("undo", done["operation"], *flags)

    def undo_as(self, token, done):
        return self.node.request("POST", f"/operations/{done['operation']}/undo", None, bearer(token))

    def held(self, query="", start=MIDNIGHT, company=""):
        """{hour: value}, of all series."""
        reply = self.cluster.nodes[1].get(f"/sensors/{company or self.name}/readings?epoch=s&{query}")
        series = [] if reply.status == 404 else reply.json()["series"]
        return {(time - start) // 3600: value for one in series for time, value, _ in one["rows"]}

    def token(self, rights):
        return self.cluster.token("--company", self.name, "--bucket", self.name, "--table", self.name,
                                  "--rights", rights)

    def audit(self, token=None, query=""):
        return self.node.get(f"/audit?{query}", bearer(token) if token else None).json()

    def file(self, text):
        path = self.cluster.folder / f"{self.name}.csv"
        path.write_text(text)
        return path

    def on_terminal(self, answer, *arguments):
        """Returns the exit status, and what the terminal showed."""
        own, theirs = pty.openpty()
        os.write(own, f"{answer}\n".encode())
        command = [DENDRO, *map(str, (*arguments, *self.cluster.reach))]
        status = subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, timeout=120).returncode
        shown = os.read(own, 65536).decode()
        os.close(own)
        os.close(theirs)
        return status, shown
