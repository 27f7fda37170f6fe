package penstock.bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.dubbo.common.threadpool.support.eager.EagerThreadPoolExecutor;
import org.apache.dubbo.common.threadpool.support.eager.TaskQueue;

/**
 * Takes one measurement for each line of input, on the executor named by its argument, and prints
 * the result. A line is: core threads, threads, queue, the scenario, and the scenario's numbers.
 */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ");
      ExecutorService pool = build(args[0], number(words, 0), number(words, 1), number(words, 2));
      var scenarios = new Scenarios(pool);
      double result =
          switch (words[3]) {
            case "throughput" ->
                scenarios.flow(number(words, 4), number(words, 5), number(words, 6), false);
            case "submission" -> scenarios.flow(number(words, 4), 0, number(words, 5), true);
            case "burst" -> scenarios.burst(number(words, 4), number(words, 5));
            case "closed-loop" -> scenarios.closedLoop(number(words, 4), number(words, 5));
            case "stranded" -> scenarios.stranded(number(words, 4));
            case "refused" -> scenarios.refused(number(words, 4));
            default -> throw new IllegalArgumentException(line);
          };
      pool.shutdown();
      if (!pool.awaitTermination(30, TimeUnit.SECONDS)) {
        throw new IllegalStateException("the pool did not terminate");
      }
      System.out.println(result);
    }
  }

  private static int number(String[] words, int index) {
    return Integer.parseInt(words[index]);
  }

  /** Wires each executor as its own project does, and starts its core threads. */
  private static ExecutorService build(String kind, int core, int threads, int queues) {
    switch (kind) {
      case "jdk" -> {
        BlockingQueue<Runnable> queue =
            queues == 0 ? new SynchronousQueue<>() : new LinkedBlockingQueue<>(queues);
        var pool = new ThreadPoolExecutor(core, threads, 60, TimeUnit.SECONDS, queue);
        pool.prestartAllCoreThreads();
        return pool;
      }
      case "dubbo" -> {
        var queue = new TaskQueue<Runnable>(Math.max(queues, 1));
        var pool =
            new EagerThreadPoolExecutor(
                core,
                threads,
                60,
                TimeUnit.SECONDS,
                queue,
                Executors.defaultThreadFactory(),
                new ThreadPoolExecutor.AbortPolicy());
        queue.setExecutor(pool);
        pool.prestartAllCoreThreads();
        return pool;
      }
      case "tomcat" -> {
        var queue = new org.apache.tomcat.util.threads.TaskQueue(Math.max(queues, 1));
        var pool =
            new org.apache.tomcat.util.threads.ThreadPoolExecutor(
                core, threads, 60, TimeUnit.SECONDS, queue);
        queue.setParent(pool);
        pool.prestartAllCoreThreads();
        return pool;
      }
      default -> throw new IllegalArgumentException(kind);
    }
  }
}
