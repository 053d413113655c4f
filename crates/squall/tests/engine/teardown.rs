//! What may and may not happen while tasks are being stopped and dropped.

use squall::Config;

use crate::fixtures::*;

#[test]
fn a_panic_whose_payload_panics_as_it_is_dropped_is_a_panic_like_any_other() {
    struct Payload;

    impl Drop for Payload {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new(Payload));
        }
    }

    let (mut builder, _) = Numbers::new(0..1).topology();
    builder
        .set_fn_bolt("bolt", |_, _| std::panic::resume_unwind(Box::new(Payload)), 1)
        .shuffle_grouping("numbers");
    let counts = complete(Config::new(), builder).counts();
    assert_eq!((counts.failed, counts.restarts), (1, 1));
}
