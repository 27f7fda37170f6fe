package org.penstock.interop.api;

/** Dubbo finds the stub of {@link Probe} by the name of this class. */
public final class DubboProbeTriple {
  public static final Binding BINDING = new Binding("fleet.v1.Probe", Probe.class);

  private DubboProbeTriple() {}
}
