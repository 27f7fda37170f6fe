package org.penstock.interop.api;

import com.google.protobuf.Message;
import java.util.List;
import java.util.Map;
import org.apache.dubbo.common.URL;
import org.apache.dubbo.common.stream.StreamObserver;
import org.apache.dubbo.rpc.Invoker;
import org.apache.dubbo.rpc.PathResolver;
import org.apache.dubbo.rpc.model.MethodDescriptor.RpcType;
import org.apache.dubbo.rpc.model.ServiceDescriptor;
import org.apache.dubbo.rpc.model.StubMethodDescriptor;
import org.apache.dubbo.rpc.model.StubServiceDescriptor;
import org.apache.dubbo.rpc.stub.BiStreamMethodHandler;
import org.apache.dubbo.rpc.stub.ServerStreamMethodHandler;
import org.apache.dubbo.rpc.stub.StubInvocationUtil;
import org.apache.dubbo.rpc.stub.StubInvoker;
import org.apache.dubbo.rpc.stub.StubMethodHandler;
import org.apache.dubbo.rpc.stub.StubSuppliers;
import org.apache.dubbo.rpc.stub.UnaryStubMethodHandler;

/**
 * Binds a service to Dubbo's stub runtime, under its proto name and its Java name, as the output of
 * Dubbo's code generator does.
 */
public final class Binding {
  private final List<String> names;
  private final StubServiceDescriptor service;
  private final StubMethodDescriptor ask;
  private final StubMethodDescriptor download;
  private final StubMethodDescriptor upload;
  private final StubMethodDescriptor chat;

  Binding(String protoName, Class<? extends Probe> type) {
    names = List.of(protoName, type.getName());
    service = new StubServiceDescriptor(protoName, type);
    ask = method("Ask", RpcType.UNARY);
    download = method("Download", RpcType.SERVER_STREAM);
    upload = method("Upload", RpcType.CLIENT_STREAM);
    chat = method("Chat", RpcType.BI_STREAM);
    for (String name : names) {
      StubSuppliers.addDescriptor(name, service);
      StubSuppliers.addSupplier(name, Stub::new);
    }
  }

  /** The binding of the interface with this simple name. */
  public static Binding named(String name) {
    return name.equals("Twin") ? DubboTwinTriple.BINDING : DubboProbeTriple.BINDING;
  }

  /** The service's descriptor, which also gives its interface. */
  public ServiceDescriptor descriptor() {
    return service;
  }

  /** Serves {@code handler} at {@code url}. */
  @SuppressWarnings("unchecked") // The constructor took a subtype of Probe.
  public Invoker<Probe> serve(Probe handler, URL url) {
    Map<String, StubMethodHandler<?, ?>> handlers =
        Map.of(
            "Ask",
            new UnaryStubMethodHandler<Question, Answer>(
                (question, answer) -> {
                  answer.onNext(handler.ask(question));
                  answer.onCompleted();
                }),
            "Download",
            new ServerStreamMethodHandler<Question, Answer>(handler::download),
            "Upload",
            new BiStreamMethodHandler<Question, Answer>(handler::upload),
            "Chat",
            new BiStreamMethodHandler<Question, Answer>(handler::chat));
    PathResolver paths = url.getOrDefaultFrameworkModel().getDefaultExtension(PathResolver.class);
    for (String name : names) {
      handlers.keySet().forEach(method -> paths.addNativeStub("/" + name + "/" + method));
    }
    Class<Probe> type = (Class<Probe>) service.getServiceInterfaceClass();
    return new StubInvoker<>(handler, url, type, handlers);
  }

  private StubMethodDescriptor method(String name, RpcType shape) {
    StubMethodDescriptor method =
        new StubMethodDescriptor(
            name,
            Question.class,
            Answer.class,
            shape,
            question -> ((Message) question).toByteArray(),
            answer -> ((Message) answer).toByteArray(),
            Question::parseFrom,
            Answer::parseFrom);
    service.addMethod(method);
    return method;
  }

  private final class Stub implements Twin {
    private final Invoker<?> invoker;

    Stub(Invoker<?> invoker) {
      this.invoker = invoker;
    }

    @Override
    public Answer ask(Question question) {
      return StubInvocationUtil.unaryCall(invoker, ask, question);
    }

    @Override
    public void download(Question question, StreamObserver<Answer> answers) {
      StubInvocationUtil.serverStreamCall(invoker, download, question, answers);
    }

    @Override
    public StreamObserver<Question> upload(StreamObserver<Answer> answer) {
      return StubInvocationUtil.biOrClientStreamCall(invoker, upload, answer);
    }

    @Override
    public StreamObserver<Question> chat(StreamObserver<Answer> answers) {
      return StubInvocationUtil.biOrClientStreamCall(invoker, chat, answers);
    }
  }
}
