use super::*;
use crate::protocol::Connection;

#[test]
fn every_future_can_cross_threads() {
    fn sendable<T: Send>(_: T) {}
    let _ = |providers: &Providers, model: &Model, prompt: &Prompt, stream: &mut Stream| {
        sendable((providers.resolve(None), providers.list(), providers.refresh()));
        sendable(providers.connect(Connection::Local { model: String::new() }, |_| {}));
        sendable((model.stream(prompt), stream.next()));
    };
    assert_eq!(preset::all().len(), 12);
    for preset in preset::all().iter().filter(|p| p.is_hosted()) {
        let id = ModelId { provider: preset.name.clone(), name: preset.model.clone().unwrap() };
        assert!(Catalog::new("/nonexistent".as_ref()).spec(&id).context_window.is_some());
    }
}
