package org.penstock.interop;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.apache.dubbo.common.stream.StreamObserver;
import org.apache.dubbo.rpc.RpcContext;
import org.apache.dubbo.rpc.StatusRpcException;
import org.penstock.interop.api.Answer;
import org.penstock.interop.api.Probe;
import org.penstock.interop.api.Question;

/** One call in any of the four shapes, and what came of it. */
final class Call implements StreamObserver<Answer> {
  private static final int PATIENCE_S = 30;

  /** An attachment named {@code key-bin} is given in hexadecimal, and sent as bytes. */
  record Plan(String shape, List<Asked> questions, Map<String, String> attachments) {}

  record Asked(String text, int count, boolean hold, int fail, boolean crash) {
    Question toMessage() {
      Question.Builder question = Question.newBuilder().setText(text).setCount(count);
      return question.setHold(hold).setFail(fail).setCrash(crash).build();
    }
  }

  record Answered(String text, String servedBy, Map<String, String> attachments, long timeoutMs) {}

  record Failure(Integer code, String message) {
    static Failure of(Throwable error) {
      for (Throwable cause = error; cause != null; cause = cause.getCause()) {
        if (cause instanceof StatusRpcException status) {
          return new Failure(status.getStatus().code.code, status.getStatus().description);
        }
      }
      return new Failure(null, error.toString());
    }
  }

  record Outcome(List<Answered> answers, Map<String, String> attachments, Failure failure) {}

  private final List<Answered> answers = new ArrayList<>();
  private final Semaphore heard = new Semaphore(0);
  private final CompletableFuture<Void> end = new CompletableFuture<>();

  static Outcome make(Probe probe, Plan plan) {
    plan.attachments.forEach(Call::attach);
    Call call = new Call();
    Map<String, String> attachments = new HashMap<>();
    try {
      call.send(probe, plan);
      call.end.get(PATIENCE_S, TimeUnit.SECONDS);
      RpcContext.getServerContext()
          .getObjectAttachments()
          .forEach((key, value) -> attachments.put(key, ProbeHandler.show(value)));
      return new Outcome(call.answers, attachments, null);
    } catch (Exception e) {
      return new Outcome(call.answers, attachments, Failure.of(e));
    }
  }

  private static void attach(String key, String value) {
    if (key.endsWith("-bin")) {
      RpcContext.getClientAttachment()
          .setObjectAttachment(key.replace("-bin", ""), HexFormat.of().parseHex(value));
    } else {
      RpcContext.getClientAttachment().setAttachment(key, value);
    }
  }

  private void send(Probe probe, Plan plan) throws InterruptedException {
    List<Question> questions = plan.questions.stream().map(Asked::toMessage).toList();
    switch (plan.shape) {
      case "ask" -> {
        onNext(probe.ask(questions.get(0)));
        onCompleted();
      }
      case "download" -> probe.download(questions.get(0), this);
      case "upload" -> {
        StreamObserver<Question> upload = probe.upload(this);
        questions.forEach(upload::onNext);
        upload.onCompleted();
      }
      case "chat" -> {
        StreamObserver<Question> chat = probe.chat(this);
        for (Question question : questions) {
          chat.onNext(question);
          if (!heard.tryAcquire(PATIENCE_S, TimeUnit.SECONDS)) {
            throw new IllegalStateException("no answer while the stream was open");
          }
        }
        if (!end.isDone()) {
          chat.onCompleted();
        }
      }
      default -> throw new IllegalArgumentException(plan.shape);
    }
  }

  @Override
  public void onNext(Answer answer) {
    answers.add(
        new Answered(
            answer.getText(),
            answer.getServedBy(),
            answer.getAttachmentsMap(),
            answer.getTimeoutMs()));
    heard.release();
  }

  @Override
  public void onError(Throwable error) {
    end.completeExceptionally(error);
    heard.release();
  }

  @Override
  public void onCompleted() {
    end.complete(null);
  }
}
