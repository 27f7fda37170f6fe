package org.penstock.interop.api;

/** Dubbo finds the stub of {@link Twin} by the name of this class. */
public final class DubboTwinTriple {
  public static final Binding BINDING = new Binding("org.penstock.interop.api.Twin", Twin.class);

  private DubboTwinTriple() {}
}
