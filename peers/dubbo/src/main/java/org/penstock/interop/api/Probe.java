package org.penstock.interop.api;

import org.apache.dubbo.common.stream.StreamObserver;
import org.apache.dubbo.rpc.model.DubboStub;

/** The Java interface of {@code fleet.v1.Probe}; see {@code fleet.proto}. */
public interface Probe extends DubboStub {
  /** One question, one answer. */
  Answer ask(Question question);

  /** One question, many answers. */
  void download(Question question, StreamObserver<Answer> answers);

  /** Many questions, one answer. */
  StreamObserver<Question> upload(StreamObserver<Answer> answer);

  /** An answer for each question. */
  StreamObserver<Question> chat(StreamObserver<Answer> answers);
}
