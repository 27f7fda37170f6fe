package org.penstock.interop;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.penstock.interop.api.Probe;

/** Repeats calls from a few threads, and counts who answered and what failed. */
final class Load {
  private static final int THREADS_PER_CALL = 2;
  private static final int MOST_CALLS_PER_THREAD = 20_000;
  private static final long PAUSE_NS = 10_000_000;

  record Tally(Map<String, Integer> served, Map<String, Integer> failed) {}

  private final Tally tally = new Tally(new ConcurrentHashMap<>(), new ConcurrentHashMap<>());
  private final List<Thread> threads = new ArrayList<>();
  private volatile boolean stopped;

  Tally add(Probe probe, Call.Plan plan) {
    for (int i = 0; i < THREADS_PER_CALL; i++) {
      Thread thread = new Thread(() -> repeat(probe, plan));
      threads.add(thread);
      thread.start();
    }
    return tally;
  }

  Tally tally() {
    return tally;
  }

  Tally stop() throws InterruptedException {
    stopped = true;
    for (Thread thread : threads) {
      thread.join();
    }
    return tally;
  }

  private void repeat(Probe probe, Call.Plan plan) {
    for (int i = 0; i < MOST_CALLS_PER_THREAD && !stopped; i++) {
      Call.Outcome outcome = Call.make(probe, plan);
      if (outcome.failure() == null) {
        tally.served.merge(outcome.answers().get(0).servedBy(), 1, Integer::sum);
      } else {
        tally.failed.merge(outcome.failure().toString(), 1, Integer::sum);
      }
      LockSupport.parkNanos(PAUSE_NS);
    }
  }
}
