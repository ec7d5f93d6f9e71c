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

        let in_vain = [(); 2].map(|()| extensions.wait(cl.queue, semaphore));
        ok((extensions.release_semaphore)(semaphore));
        cl.finish();
        assert_eq!(in_vain.map(|wait| status(wait).signum()), [-1; 2]);
        assert_eq!(
            (extensions.release_semaphore)(semaphore),
            CL_INVALID_SEMAPHORE_KHR
        );
    });
}

#[test]
fn two_queues_take_turns_whichever_is_filled_first() {
    run(|cl| {
        let extensions = Extensions::of(cl);
        let [ping, pong] = [(); 2].map(|()| extensions.semaphore(cl, cl.device));
        let (kernel, other) = (
            cl.kernel(MIX, "mix"),
            Cl {
                queue: cl.new_queue(0),
                ..*cl
            },
        );
        let (buffer, zero) = (cl.buffer(&[0u32]), cl.buffer(&[0u32]));
        let serve = || {
            cl.launch(kernel, &[&buffer, &zero, &1], &[1]);
            extensions.signal(cl.queue, ping, &[]);
            extensions.wait(cl.queue, pong);
        };
        let answer = || {
            extensions.wait(other.queue, ping);
            other.launch(kernel, &[&buffer, &zero, &2], &[1]);
            extensions.signal(other.queue, pong, &[]);
        };
        let mut expected = [0];
        for sides in [[&serve as &dyn Fn(), &answer], [&answer, &serve]] {
            for side in sides {
                (0..3).for_each(|_| side());
            }
            (0..6).for_each(|turn| mix(&mut expected, &[0], 1 + turn % 2));
            assert_eq!(cl.read::<u32>(buffer), expected);
        }
    });
}

#[test]
fn the_payload_follows_the_earliest_unfinished_wait() {
    run(|cl| unsafe {
        let extensions = Extensions::of(cl);
        let (semaphore, other) = (extensions.semaphore(cl, cl.device), cl.new_queue(0));
        let semaphore_info = extensions.semaphore_info;
        let payload = || info!(semaphore_info(semaphore, CL_SEMAPHORE_PAYLOAD_KHR)).get::<u64>();
        let gate = cl.user_event();
        extensions.signal(other, semaphore, &[]);
        ok(clEnqueueBarrierWithWaitList(cl.queue, 1, &gate, null_mut()));
        let first = extensions.wait(cl.queue, semaphore);
        extensions.signal(other, semaphore, &[first]);
        extensions.wait(cl.queue, semaphore);
        assert_eq!(payload(), 1);
        ok(clSetUserEventStatus(gate, CL_COMPLETE));
        cl.finish();
        assert_eq!(payload(), 0);
    });
}

#[test]
fn signals_and_waits_pair_in_the_order_that_they_run() {
    run(|cl| unsafe {
        let extensions = Extensions::of(cl);
        let semaphore = extensions.semaphore(cl, cl.device);
        let (held, free, gate) = (cl.new_queue(0), cl.new_queue(0), cl.user_event());

        extensions.signal(held, semaphore, &[gate]);
        extensions.signal(free, semaphore, &[]);
        ok(clWaitForEvents(1, &extensions.wait(cl.queue, semaphore)));
        let second = extensions.wait(cl.queue, semaphore);
        assert_eq!(status(second), CL_QUEUED);
        ok(clSetUserEventStatus(gate, CL_COMPLETE));
        ok(clWaitForEvents(1, &second));

        extensions.wait(cl.queue, semaphore);
        extensions.signal(cl.queue, semaphore, &[]);
        let last = extensions.wait(cl.queue, semaphore);
        extensions.signal(free, semaphore, &[]);
        ok(clWaitForEvents(1, &last));
    });
}
