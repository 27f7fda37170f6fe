//! Exact thread pools with the models of Dubbo, Tomcat and the JDK.
