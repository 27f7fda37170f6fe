package org.penstock.interop;

import java.io.File;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** A standalone ZooKeeper server that expires its newest sessions on command. */
public final class Registry {
  private static final int TICK_MS = 500;
  private static final int LONGEST_SESSION_MS = 60_000;

  private Registry() {}

  /** Takes the port and the data directory. */
  public static void main(String[] args) throws Exception {
    File data = new File(args[1]);
    ZooKeeperServer server = new ZooKeeperServer(data, data, TICK_MS);
    server.setMaxSessionTimeout(LONGEST_SESSION_MS);
    InetSocketAddress address = new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0]));
    ServerCnxnFactory.createFactory(address, 0).startup(server);
    Commands.serve(
        (name, command) -> {
          long after = command.get("after").getAsLong();
          Set<Long> open = server.getZKDatabase().getSessionWithTimeOuts().keySet();
          List<Long> sessions = open.stream().filter(id -> id > after).toList();
          sessions.forEach(server::expire);
          return sessions.size();
        });
  }
}
