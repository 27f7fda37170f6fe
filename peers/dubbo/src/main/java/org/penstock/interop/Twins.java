package org.penstock.interop;

import org.apache.dubbo.common.stream.StreamObserver;
import org.penstock.interop.api.Answer;
import org.penstock.interop.api.DubboProbeTriple;
import org.penstock.interop.api.DubboTwinTriple;
import org.penstock.interop.api.Probe;
import org.penstock.interop.api.Question;
import org.penstock.interop.api.Twin;

/** Lets the code that is written for {@link Probe} serve and call {@link Twin} too. */
final class Twins {
  private Twins() {}

  static boolean isTwin(String service) {
    return service.equals("Twin");
  }

  static Twin serve(Probe probe) {
    return new DubboTwinTriple.TwinImplBase() {
      @Override
      public Answer ask(Question question) {
        return probe.ask(question);
      }

      @Override
      public void download(Question question, StreamObserver<Answer> answers) {
        probe.download(question, answers);
      }

      @Override
      public StreamObserver<Question> upload(StreamObserver<Answer> answer) {
        return probe.upload(answer);
      }

      @Override
      public StreamObserver<Question> chat(StreamObserver<Answer> answers) {
        return probe.chat(answers);
      }
    };
  }

  static Probe call(Twin twin) {
    return new DubboProbeTriple.ProbeImplBase() {
      @Override
      public Answer ask(Question question) {
        return twin.ask(question);
      }

      @Override
      public void download(Question question, StreamObserver<Answer> answers) {
        twin.download(question, answers);
      }

      @Override
      public StreamObserver<Question> upload(StreamObserver<Answer> answer) {
        return twin.upload(answer);
      }

      @Override
      public StreamObserver<Question> chat(StreamObserver<Answer> answers) {
        return twin.chat(answers);
      }
    };
  }
}
