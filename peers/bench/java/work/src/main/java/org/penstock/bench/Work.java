package org.penstock.bench;

import java.util.concurrent.locks.LockSupport;

/** What the Java peers share, so that they do the same work. */
public final class Work {
  private Work() {}

  /** Sleeps, spins, and returns the name of the thread that did so. */
  public static String run(int sleepMicros, int spinMicros) {
    // Thread.sleep rounds to milliseconds on Java 17, and a park may end early.
    long wake = System.nanoTime() + sleepMicros * 1000L;
    for (long left = sleepMicros * 1000L; left > 0; left = wake - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
    long start = System.nanoTime();
    while (System.nanoTime() - start < spinMicros * 1000L) {
      Thread.onSpinWait();
    }
    return Thread.currentThread().getName();
  }
}
