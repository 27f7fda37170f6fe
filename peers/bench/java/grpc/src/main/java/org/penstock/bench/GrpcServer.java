package org.penstock.bench;

import com.google.protobuf.ByteString;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import lab.v1.Batch;
import lab.v1.Done;
import lab.v1.Job;
import lab.v1.Payload;
import lab.v1.WorkloadGrpc;

/** The lab on grpc-java, with a bounded executor in place of the default one. */
public final class GrpcServer extends WorkloadGrpc.WorkloadImplBase {
  /** Takes the arguments PORT THREADS. */
  public static void main(String[] args) throws IOException, InterruptedException {
    NettyServerBuilder.forAddress(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])))
        .executor(Executors.newFixedThreadPool(Integer.parseInt(args[1])))
        .addService(new GrpcServer())
        .build()
        .start()
        .awaitTermination();
  }

  @Override
  public void echo(Payload payload, StreamObserver<Payload> reply) {
    reply.onNext(payload);
    reply.onCompleted();
  }

  @Override
  public void work(Job job, StreamObserver<Done> reply) {
    reply.onNext(Done.newBuilder().setThread(Work.run(job.getSleepUs(), job.getSpinUs())).build());
    reply.onCompleted();
  }

  @Override
  public void download(Batch batch, StreamObserver<Payload> replies) {
    ByteString data = ByteString.copyFrom(new byte[batch.getSize()]);
    for (long sequence = 1; sequence <= batch.getCount(); sequence++) {
      replies.onNext(Payload.newBuilder().setData(data).setSequence(sequence).build());
    }
    replies.onCompleted();
  }
}
