/// Defines `HttpBody`, which keeps axum's body out of a kit's API. A type of this crate could not stand there either.
#[macro_export]
macro_rules! define_http_body {
    () => {
        /// The body of an [`HttpService`]'s response.
        #[derive(Debug)]
        pub struct HttpBody(::axum::body::Body);

        impl ::http_body::Body for HttpBody {
            type Data = ::axum::body::Bytes;
            type Error = Box<dyn ::std::error::Error + Send + Sync>;

            fn poll_frame(
                mut self: ::std::pin::Pin<&mut Self>,
                cx: &mut ::std::task::Context<'_>,
            ) -> ::std::task::Poll<
                Option<Result<::http_body::Frame<::axum::body::Bytes>, Self::Error>>,
            > {
                ::std::pin::Pin::new(&mut self.0)
                    .poll_frame(cx)
                    .map_err(Into::into)
            }

            fn is_end_stream(&self) -> bool {
                self.0.is_end_stream()
            }

            fn size_hint(&self) -> ::http_body::SizeHint {
                self.0.size_hint()
            }
        }
    };
}
