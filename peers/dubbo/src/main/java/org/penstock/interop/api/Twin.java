package org.penstock.interop.api;

/** The Java interface of the service in {@code twin.proto}, which has the same methods. */
public interface Twin extends Probe {}
