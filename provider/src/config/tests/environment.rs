use super::*;

#[test]
fn variables_reach_every_table() {
    let env = [
        ("PENSTOCK_LISTEN", "0.0.0.0:7"),
        ("PENSTOCK_MAX_MESSAGE_SIZE", "1GiB"),
        ("PENSTOCK_IDLE_TIMEOUT", "0"),
        ("PENSTOCK_MAX_STREAMS", ""),
        ("PENSTOCK_DEFAULTS_THREADPOOL", "Fixed"),
        ("PENSTOCK_POOLS_SLOW_IO_THREADS", "3"),
        ("PENSTOCK_SERVICES__SHOP_V1_REPORTS__STACK_SIZE", "1MiB"),
        (
            "PENSTOCK_SERVICES_SHOP_V1_REPORTS_METHODS_EXPORT_ALL_POOL",
            "slow-io",
        ),
    ];
    let plan = plan(
        "listen = 'localhost:1'\npools.slow-io.threads = 1",
        &env,
        &[reports()],
    )
    .unwrap();
    assert_eq!(plan.server.listen, Listen::Tcp("0.0.0.0:7".to_owned()));
    assert_eq!(
        (
            plan.server.max_waiting_bytes,
            plan.server.idle_timeout,
            plan.server.max_streams
        ),
        (1 << 30, None, 4096)
    );
    assert_eq!(
        plan.describe_settings(&plan.services[0]),
        "fixed, threads 200, queues 0, stack_size 1MiB; ExportAll: pool slow-io (fixed, threads 3, queues 0); Peek: direct"
    );
}

#[test]
fn what_kubernetes_injects_is_ignored() {
    let endings = [
        "PORT",
        "SERVICE_HOST",
        "SERVICE_PORT",
        "SERVICE_PORT_GRPC",
        "PORT_50051_TCP",
        "PORT_80_TCP_ADDR",
    ];
    let services = [
        "PENSTOCK",
        "PENSTOCK_ADMIN",
        "PENSTOCK_TLS",
        "PENSTOCK_SERVICES",
        "PENSTOCK_REGISTRY",
    ];
    let env = services.iter().flat_map(|service| {
        endings.map(|ending| (format!("{service}_{ending}"), "tcp://10.0.0.1:80"))
    });
    assert_eq!(
        resolve(&Config::new(), env, &[reports()]).unwrap(),
        plan("", &[], &[reports()]).unwrap()
    );
}

#[test]
fn a_typo_fails_and_a_stranger_is_a_warning() {
    for (name, expected) in [
        (
            "PENSTOCK_LISTN",
            "environment variable PENSTOCK_LISTN: unknown key `listn`; did you mean `listen`?",
        ),
        (
            "PENSTOCK_THREADS",
            "did you mean `PENSTOCK_DEFAULTS_THREADS`?",
        ),
        ("PENSTOCK_DEFAULTS_SHED", "unknown shed mode `2`"),
        ("PENSTOCK_SERVICE_SHOP_V1_REPORTS_THREADS", "unknown key"),
        (
            "PENSTOCK_SERVICES_SHOP_V1_REPORT_THREADS",
            "did you mean `shop.v1.Reports`?",
        ),
        (
            "PENSTOCK_SERVICES_SHOP_V1_REPORTS_THRAEDS",
            "did you mean `threads`?",
        ),
        (
            "PENSTOCK_SERVICES_SHOP_V1_REPORTS_METHODS_RENDR_THREADS",
            "did you mean `Render`?",
        ),
        ("PENSTOCK_POOLS_BATCH_THREADS", "unknown pool"),
    ] {
        fails(plan("", &[(name, "2")], &[reports()]), expected);
    }
    let plan = plan("", &[("PENSTOCK_HOME", "/opt"), ("HOME", "/")], &[]).unwrap();
    assert_eq!(
        plan.warnings,
        ["PENSTOCK_HOME is not a provider setting, and is ignored"]
    );
}
