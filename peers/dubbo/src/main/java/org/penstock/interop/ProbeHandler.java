package org.penstock.interop;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.apache.dubbo.common.stream.StreamObserver;
import org.apache.dubbo.rpc.RpcContext;
import org.apache.dubbo.rpc.TriRpcStatus;
import org.penstock.interop.api.Answer;
import org.penstock.interop.api.DubboProbeTriple;
import org.penstock.interop.api.Question;

/** One export of the service. */
final class ProbeHandler extends DubboProbeTriple.ProbeImplBase {
  private final String name;
  private final Semaphore gate;

  ProbeHandler(String name, Semaphore gate) {
    this.name = name;
    this.gate = gate;
  }

  /** An attachment's value as text, with bytes in hexadecimal. */
  static String show(Object value) {
    return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value.toString();
  }

  @Override
  public Answer ask(Question question) {
    if (question.getHold()) {
      gate.acquireUninterruptibly();
    }
    if (question.getFail() != 0) {
      throw failure(question);
    }
    if (question.getCrash()) {
      throw new IllegalStateException(question.getText());
    }
    RpcContext.getServerContext().setAttachment("answered-by", name);
    RpcContext.getServerContext().setObjectAttachment("receipt", new byte[] {0, -1});
    return answer(question.getText());
  }

  @Override
  public void download(Question question, StreamObserver<Answer> answers) {
    for (int i = 1; i <= question.getCount(); i++) {
      answers.onNext(answer(question.getText() + i));
    }
    if (question.getFail() != 0) {
      answers.onError(failure(question));
    } else {
      answers.onCompleted();
    }
  }

  @Override
  public StreamObserver<Question> upload(StreamObserver<Answer> answer) {
    Answer context = answer("");
    List<String> texts = new ArrayList<>();
    return reader(
        answer,
        texts::add,
        () -> answer.onNext(context.toBuilder().setText(String.join("+", texts)).build()));
  }

  @Override
  public StreamObserver<Question> chat(StreamObserver<Answer> answers) {
    Answer context = answer("");
    return reader(
        answers, text -> answers.onNext(context.toBuilder().setText(text).build()), () -> {});
  }

  @SuppressWarnings("deprecation") // Only the invocation tells the time-out that arrived.
  private Answer answer(String text) {
    Answer.Builder answer = Answer.newBuilder().setText(text).setServedBy(name);
    RpcContext.getServerAttachment()
        .getObjectAttachments()
        .forEach((key, value) -> answer.putAttachments(key, show(value)));
    if (RpcContext.getServiceContext().getInvocation().get("timeout") instanceof Long timeout) {
      answer.setTimeoutMs(timeout);
    }
    return answer.build();
  }

  private static RuntimeException failure(Question question) {
    return TriRpcStatus.fromCode(question.getFail())
        .withDescription(question.getText())
        .asException();
  }

  private static StreamObserver<Question> reader(
      StreamObserver<Answer> answers, Consumer<String> onText, Runnable onEnd) {
    return new StreamObserver<>() {
      private boolean failed;

      @Override
      public void onNext(Question question) {
        if (question.getFail() != 0) {
          failed = true;
          answers.onError(failure(question));
        } else {
          onText.accept(question.getText());
        }
      }

      @Override
      public void onError(Throwable cause) {
        failed = true;
      }

      @Override
      public void onCompleted() {
        if (!failed) {
          onEnd.run();
          answers.onCompleted();
        }
      }
    };
  }
}
