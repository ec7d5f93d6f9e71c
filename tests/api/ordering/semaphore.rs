use super::*;

#[test]
fn a_wait_follows_its_signal_whichever_is_enqueued_first() {
    run(|cl| unsafe {
        let extensions = Extensions::of(cl);
        let (semaphore, other) = (extensions.semaphore(cl, cl.device), cl.new_queue(0));
        let semaphore_info = extensions.semaphore_info;
        let payload = || info!(semaphore_info(semaphore, CL_SEMAPHORE_PAYLOAD_KHR)).get::<u64>();

        ok(clWaitForEvents(
            1,
            &extensions.signal(other, semaphore, &[]),
        ));
        assert_eq!(payload(), 1);
        ok(clWaitForEvents(1, &extensions.wait(cl.queue, semaphore)));
        assert_eq!(payload(), 0);

        for outcome in [CL_COMPLETE, -1] {
            let (gate, wait) = (cl.user_event(), extensions.wait(cl.queue, semaphore));
            extensions.signal(other, semaphore, &[gate]);
            assert_eq!(status(wait), CL_QUEUED);
            ok(clSetUserEventStatus(gate, outcome));
            cl.finish();
            assert_eq!(status(wait).signum(), outcome);
        }

        let in_vain = extensions.wait(cl.queue, semaphore);
        ok((extensions.release_semaphore)(semaphore));
        cl.finish();
        assert!(status(in_vain) < 0);
        assert_eq!(
            (extensions.release_semaphore)(semaphore),
            CL_INVALID_SEMAPHORE_KHR
        );
    });
}
