package org.penstock.interop;

import java.util.concurrent.Semaphore;
import org.apache.dubbo.config.ProtocolConfig;
import org.apache.dubbo.config.ProviderConfig;
import org.apache.dubbo.config.RegistryConfig;
import org.apache.dubbo.config.ServiceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;
import org.penstock.interop.api.Probe;
import org.penstock.interop.api.Twin;

/** A Dubbo provider. Every setting that is not named here has its default. */
public final class Provider {
  private record Export(
      String service,
      String name,
      String group,
      String version,
      Integer weight,
      Integer warmup,
      Integer timeout,
      String tag) {}

  private record Settings(String application, String registry, int port, Export[] exports) {}

  private Provider() {}

  /** Takes its settings as JSON. */
  public static void main(String[] args) throws Exception {
    Settings settings = Commands.JSON.fromJson(args[0], Settings.class);
    Semaphore gate = new Semaphore(0);
    DubboBootstrap dubbo =
        DubboBootstrap.getInstance()
            .application(settings.application)
            .registry(new RegistryConfig(settings.registry))
            .protocol(new ProtocolConfig("tri", settings.port));
    // Dubbo has no property for this setting.
    if (Boolean.getBoolean("peer.java-paths")) {
      ProviderConfig provider = new ProviderConfig();
      provider.setUseJavaPackageAsPath(true);
      dubbo.provider(provider);
    }
    for (Export export : settings.exports) {
      ServiceConfig<Object> service = new ServiceConfig<>();
      Probe handler = new ProbeHandler(export.name, gate);
      boolean isTwin = Twins.isTwin(export.service);
      service.setInterface(isTwin ? Twin.class : Probe.class);
      service.setRef(isTwin ? Twins.serve(handler) : handler);
      service.setGroup(export.group);
      service.setVersion(export.version);
      service.setWeight(export.weight);
      service.setWarmup(export.warmup);
      service.setTimeout(export.timeout);
      service.setTag(export.tag);
      dubbo.service(service);
    }
    dubbo.start();
    Commands.serve(
        (name, command) -> {
          int held = gate.getQueueLength();
          if (name.equals("release")) {
            gate.release(held);
          }
          return held;
        });
  }
}
