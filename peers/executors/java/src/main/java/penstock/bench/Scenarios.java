package penstock.bench;

import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** The twin of scenario.rs, which describes each measurement. */
record Scenarios(ExecutorService pool) {
  private static final long SETTLE_MILLIS = 5;
  private static final long PATIENCE_MILLIS = 50;

  double flow(int inFlight, int refillAt, int millis, boolean timeSubmissions) {
    flowFor(inFlight, refillAt, millis * 500_000L, timeSubmissions);
    return flowFor(inFlight, refillAt, millis * 1_000_000L, timeSubmissions);
  }

  private double flowFor(int inFlight, int refillAt, long nanos, boolean timeSubmissions) {
    var unfinished = new AtomicInteger();
    Thread submitter = Thread.currentThread();
    Runnable task =
        () -> {
          if (unfinished.getAndDecrement() == refillAt + 1) {
            LockSupport.unpark(submitter);
          }
        };
    long start = System.nanoTime();
    long tasks = 0;
    long submitting = 0;
    while (System.nanoTime() - start < nanos) {
      for (long goal = tasks + 256; tasks < goal; ) {
        int left = unfinished.get();
        if (left > refillAt) {
          LockSupport.park();
          continue;
        }
        unfinished.addAndGet(inFlight - left);
        long before = timeSubmissions ? System.nanoTime() : 0;
        for (int i = left; i < inFlight; i++) {
          insist(task);
        }
        submitting += timeSubmissions ? System.nanoTime() - before : 0;
        tasks += inFlight - left;
      }
    }
    while (unfinished.get() > 0) {
      Thread.yield();
    }
    return (timeSubmissions ? submitting : System.nanoTime() - start) / 1e3 / tasks;
  }

  double burst(int tasks, int earlierBursts) throws InterruptedException {
    double millis = 0;
    for (int burst = 0; burst <= earlierBursts; burst++) {
      Thread.sleep(SETTLE_MILLIS * 4);
      var gate = new Gate(tasks);
      long start = System.nanoTime();
      for (int i = 0; i < tasks; i++) {
        insist(gate::pass);
      }
      gate.arrived.await();
      millis = (System.nanoTime() - start) / 1e6;
      gate.open.countDown();
    }
    return millis;
  }

  double closedLoop(int callers, int calls) throws Exception {
    Callable<Integer> caller =
        () -> {
          int refused = 0;
          for (int i = 0; i < calls; i++) {
            var call = new FutureTask<>(() -> 0);
            if (offer(call)) {
              call.get();
            } else {
              refused++;
            }
          }
          return refused;
        };
    var results = Stream.generate(() -> new FutureTask<>(caller)).limit(callers).toList();
    results.forEach(result -> new Thread(result).start());
    int refused = 0;
    for (var result : results) {
      refused += result.get();
    }
    return 100.0 * refused / (callers * calls);
  }

  double stranded(int tasks) throws InterruptedException {
    Thread.sleep(SETTLE_MILLIS);
    var gate = new Gate(tasks);
    for (int i = 0; i < tasks; i++) {
      insist(gate::pass);
    }
    boolean met = gate.arrived.await(PATIENCE_MILLIS, TimeUnit.MILLISECONDS);
    gate.open.countDown();
    return met ? 0 : 100;
  }

  double refused(int tasks) throws InterruptedException {
    Thread.sleep(SETTLE_MILLIS);
    var gate = new Gate(tasks);
    boolean accepted = true;
    for (int i = 0; i < tasks; i++) {
      accepted &= offer(gate::pass);
    }
    gate.open.countDown();
    return accepted ? 0 : 100;
  }

  private boolean offer(Runnable task) {
    try {
      pool.execute(task);
      return true;
    } catch (RejectedExecutionException refusal) {
      return false;
    }
  }

  private void insist(Runnable task) {
    while (!offer(task)) {
      Thread.yield();
    }
  }

  private static final class Gate {
    final CountDownLatch arrived;
    final CountDownLatch open = new CountDownLatch(1);

    Gate(int tasks) {
      arrived = new CountDownLatch(tasks);
    }

    void pass() {
      arrived.countDown();
      try {
        open.await();
      } catch (InterruptedException interruption) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
