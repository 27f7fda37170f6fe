use super::*;

fn bounded(max_threads: usize) -> Declared {
    Declared {
        max_threads: Some(max_threads),
        ..reports()
    }
}

#[test]
fn sizes_that_nobody_chose_for_the_service_fit_the_bound() {
    assert_eq!(
        line("", &[], bounded(2)),
        "limited, corethreads 0, threads 2, queues 0"
    );
    let defaults = "defaults = { corethreads = 8, threads = 50 }";
    assert_eq!(
        line(defaults, &[], bounded(2)),
        "limited, corethreads 2, threads 2, queues 0"
    );
    assert_eq!(
        line("defaults.threadpool = 'direct'", &[], bounded(1)),
        "limited, corethreads 0, threads 1, queues 0"
    );
    let plan = plan(
        "services.'shop.v1.Reports'.methods.Render.threads = 3",
        &[],
        &[bounded(4)],
    )
    .unwrap();
    assert_eq!(
        (plan.pools[1].spec.threads(), plan.pools[1].bound),
        (1, Some(4))
    );
}

#[test]
fn no_override_crosses_max_threads() {
    for entry in [
        "threads = 3",
        "pool = 'big'",
        "methods.Render.pool = 'big'",
        "methods.Render.threads = 2",
    ] {
        let text = format!("pools.big.threads = 3\n[services.'{REPORTS}']\n{entry}");
        fails(plan(&text, &[], &[bounded(2)]), "max_threads = 2");
    }
    let env = [("PENSTOCK_SERVICES_SHOP_V1_REPORTS_THREADS", "3")];
    fails(
        plan("", &env, &[bounded(2)]),
        "the environment sets PENSTOCK_SERVICES_SHOP_V1_REPORTS_THREADS",
    );
}

#[test]
fn blocking_methods_never_go_direct_against_the_code() {
    let entry = |key: &str| format!("services.'{REPORTS}'.{key} = 'direct'");
    for service in [
        bounded(2),
        Declared {
            never_direct: true,
            ..reports()
        },
    ] {
        let service = [service];
        fails(
            plan(&entry("threadpool"), &[], &service),
            "forbids `direct`",
        );
        fails(
            plan(&entry("methods.Render.threadpool"), &[], &service),
            ".methods.Render]: the program's code forbids",
        );
        plan(&entry("methods.Peek.threadpool"), &[], &service).unwrap();
    }
}
