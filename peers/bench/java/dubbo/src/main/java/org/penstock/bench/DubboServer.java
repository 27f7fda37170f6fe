package org.penstock.bench;

import com.google.protobuf.ByteString;
import lab.v1.Batch;
import lab.v1.Done;
import lab.v1.DubboWorkloadTriple;
import lab.v1.Job;
import lab.v1.Payload;
import lab.v1.Workload;
import org.apache.dubbo.common.stream.StreamObserver;
import org.apache.dubbo.config.ApplicationConfig;
import org.apache.dubbo.config.ProtocolConfig;
import org.apache.dubbo.config.RegistryConfig;
import org.apache.dubbo.config.ServiceConfig;
import org.apache.dubbo.config.bootstrap.DubboBootstrap;

/** The lab on Dubbo's Triple protocol, through its generated stub. */
public final class DubboServer extends DubboWorkloadTriple.WorkloadImplBase {
  /** Takes the arguments PORT THREADS THREADPOOL. */
  public static void main(String[] args) {
    ProtocolConfig protocol = new ProtocolConfig("tri", Integer.parseInt(args[0]));
    protocol.setThreads(Integer.parseInt(args[1]));
    protocol.setThreadpool(args[2]);
    // With its default of no queue, Dubbo refuses calls while threads are free, and then closes the
    // connection because of its own resets.
    protocol.setQueues(1000);

    ApplicationConfig application = new ApplicationConfig("bench");
    application.setQosEnable(false);

    ServiceConfig<Workload> service = new ServiceConfig<>();
    service.setInterface(Workload.class);
    service.setRef(new DubboServer());

    DubboBootstrap.getInstance()
        .application(application)
        .registry(new RegistryConfig(RegistryConfig.NO_AVAILABLE))
        .protocol(protocol)
        .service(service)
        .start()
        .await();
  }

  @Override
  public Payload echo(Payload payload) {
    return payload;
  }

  @Override
  public Done work(Job job) {
    return Done.newBuilder().setThread(Work.run(job.getSleepUs(), job.getSpinUs())).build();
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
