package org.penstock.interop;

import com.google.gson.JsonObject;
import java.util.HashMap;
import java.util.Map;
import org.apache.dubbo.config.ReferenceConfig;
import org.apache.dubbo.config.RegistryConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;
import org.penstock.interop.api.Probe;
import org.penstock.interop.api.Twin;

/** A Dubbo consumer. Every setting that a command does not name has its default. */
public final class Consumer {
  private record Reference(String service, String url, String group, String version) {}

  private final Map<Reference, Probe> references = new HashMap<>();
  private Load load = new Load();

  private Consumer() {}

  /** Takes the registry's address. */
  public static void main(String[] args) throws Exception {
    DubboBootstrap.getInstance()
        .application("java-consumer")
        .registry(new RegistryConfig(args[0]))
        .start();
    Commands.serve(new Consumer()::handle);
  }

  private Object handle(String name, JsonObject command) throws InterruptedException {
    Call.Plan plan = Commands.JSON.fromJson(command, Call.Plan.class);
    return switch (name) {
      case "call" -> Call.make(probe(command), plan);
      case "load" -> load.add(probe(command), plan);
      case "tally" -> load.tally();
      case "stop" -> {
        Load stopping = load;
        load = new Load();
        yield stopping.stop();
      }
      default -> throw new IllegalArgumentException(name);
    };
  }

  private Probe probe(JsonObject command) {
    Reference reference = Commands.JSON.fromJson(command.get("reference"), Reference.class);
    return references.computeIfAbsent(reference, Consumer::refer);
  }

  private static Probe refer(Reference reference) {
    ReferenceConfig<Object> config = new ReferenceConfig<>();
    config.setInterface(Twins.isTwin(reference.service) ? Twin.class : Probe.class);
    config.setUrl(reference.url);
    config.setGroup(reference.group);
    config.setVersion(reference.version);
    Object stub = config.get();
    return stub instanceof Twin twin ? Twins.call(twin) : (Probe) stub;
  }
}
