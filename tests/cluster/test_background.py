"""Background jobs, as an operator sees them."""
import re
import unittest

from harness import Cluster, wait_until


def by_task(node, metric):
    text = node.get("/metrics").text
    return {task: float(value) for task, value in re.findall(rf'^dendro_background_{metric}{{task="(\w+)"}} (.+)$',
                                                             text, re.M)}


class BackgroundTest(unittest.TestCase):
    def test_a_job_that_fails_is_counted_and_logged_once_and_then_recovers(self):
        with Cluster(3) as cluster:
            first, second, third = cluster.nodes
            wait_until(lambda: "anti_entropy" in by_task(first, "last_success_timestamp_seconds"), "a round is done")
            self.assertNotIn(0, by_task(first, "last_success_timestamp_seconds").values())
            self.assertEqual(set(by_task(first, "overdue").values()), {0})
            plain = {"fields": {"town": {"type": "string"}}}
            self.assertEqual(first.send_json("PUT", "/tables/sites", plain).status, 201)

            # A new index waits for every node.
            third.kill()
            indexed = {"fields": {"town": {"type": "string", "index": True}}}
            self.assertEqual(first.send_json("PUT", "/tables/sites", indexed).status, 200)

            def failures():
                return sum(by_task(node, "failures_total")["table_indexes"] for node in (first, second))

            def logged(text):
                return sum(node.log.read_text().count(f"the background job table_indexes {text}")
                           for node in (first, second))

            wait_until(lambda: failures() >= 3, "the job has failed again and again")
            self.assertEqual(logged("failed"), 1)
            self.assertIn(f"{third.address} is down", first.log.read_text() + second.log.read_text())
            third.start()
            wait_until(lambda: logged("works again") == 1, "the job recovers")
            wait_until(lambda: first.get("/tables/sites").json()["fields"]["town"]["index_ready"], "the index is ready")
