"""Which of several tries at a run is kept."""

import unittest

from harness.results import FlowResult, Run
from harness.steal import calmest


def run(stolen_share, calls=100, **failures):
    flow = FlowResult({"OK": calls, **failures}, calls, calls, 100, 200)
    return Run(1, 1, 0.5, 10, [flow], stolen_share)


def kept(runs, tries):
    return runs.index(calmest(iter(runs).__next__, tries, lambda outcome: outcome != "OK"))


class Tries(unittest.TestCase):
    def test_the_first_calm_run_is_kept_however_slow(self):
        self.assertEqual(kept([run(0.1, 900), run(0.004, 1), run(0, 900)], 3), 1)

    def test_with_no_calm_run_the_least_disturbed_is_kept(self):
        self.assertEqual(kept([run(0.3), run(0.1), run(0.2), run(0)], 3), 1)

    def test_no_repeat_hides_a_fault(self):
        self.assertEqual(kept([run(0.1), run(0.3, UNAVAILABLE=1), run(0)], 3), 1)
