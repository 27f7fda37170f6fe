package org.penstock.interop.api;

import com.google.protobuf.Message;
import java.util.Map;
import org.apache.dubbo.common.URL;
import org.apache.dubbo.common.stream.StreamObserver;
import org.apache.dubbo.rpc.Invoker;
import org.apache.dubbo.rpc.PathResolver;
import org.apache.dubbo.rpc.ServerService;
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
 * Binds {@link Probe} to Dubbo's stub runtime, under both of its names, as the output of Dubbo's
 * code generator does. Dubbo finds this class by its name.
 */
public final class DubboProbeTriple {
  private static final String PROTO_NAME = "fleet.v1.Probe";
  private static final String[] NAMES = {PROTO_NAME, Probe.class.getName()};
  private static final StubServiceDescriptor SERVICE =
      new StubServiceDescriptor(PROTO_NAME, Probe.class);
  private static final StubMethodDescriptor ASK = method("Ask", RpcType.UNARY);
  private static final StubMethodDescriptor DOWNLOAD = method("Download", RpcType.SERVER_STREAM);
  private static final StubMethodDescriptor UPLOAD = method("Upload", RpcType.CLIENT_STREAM);
  private static final StubMethodDescriptor CHAT = method("Chat", RpcType.BI_STREAM);

  static {
    for (String name : NAMES) {
      StubSuppliers.addDescriptor(name, SERVICE);
      StubSuppliers.addSupplier(name, Stub::new);
    }
  }

  private DubboProbeTriple() {}

  private static StubMethodDescriptor method(String name, RpcType shape) {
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
    SERVICE.addMethod(method);
    return method;
  }

  private record Stub(Invoker<?> invoker) implements Probe {
    @Override
    public Answer ask(Question question) {
      return StubInvocationUtil.unaryCall(invoker, ASK, question);
    }

    @Override
    public void download(Question question, StreamObserver<Answer> answers) {
      StubInvocationUtil.serverStreamCall(invoker, DOWNLOAD, question, answers);
    }

    @Override
    public StreamObserver<Question> upload(StreamObserver<Answer> answer) {
      return StubInvocationUtil.biOrClientStreamCall(invoker, UPLOAD, answer);
    }

    @Override
    public StreamObserver<Question> chat(StreamObserver<Answer> answers) {
      return StubInvocationUtil.biOrClientStreamCall(invoker, CHAT, answers);
    }
  }

  /** The base of a provider. */
  public abstract static class ProbeImplBase implements Probe, ServerService<Probe> {
    @Override
    public final ServiceDescriptor getServiceDescriptor() {
      return SERVICE;
    }

    @Override
    public final Invoker<Probe> getInvoker(URL url) {
      Map<String, StubMethodHandler<?, ?>> handlers =
          Map.of(
              "Ask", new UnaryStubMethodHandler<Question, Answer>(this::answerOnce),
              "Download", new ServerStreamMethodHandler<Question, Answer>(this::download),
              "Upload", new BiStreamMethodHandler<Question, Answer>(this::upload),
              "Chat", new BiStreamMethodHandler<Question, Answer>(this::chat));
      PathResolver paths =
          url.getOrDefaultFrameworkModel().getDefaultExtension(PathResolver.class);
      for (String name : NAMES) {
        handlers.keySet().forEach(method -> paths.addNativeStub("/" + name + "/" + method));
      }
      return new StubInvoker<>(this, url, Probe.class, handlers);
    }

    private void answerOnce(Question question, StreamObserver<Answer> answer) {
      answer.onNext(ask(question));
      answer.onCompleted();
    }
  }
}
