//! UniFFI's attributes, doing nothing, for builds of the core without its `uniffi` feature.
//!
//! `cfg_attr` cannot do this job: UniFFI does not read the default arguments of a method through it.

use proc_macro::TokenStream;

macro_rules! ignore {
    (attributes: $($attribute:ident),+; derives: $($derive:ident as $function:ident),+) => {
        $(
            /// Leaves the item as it is.
            #[proc_macro_attribute]
            pub fn $attribute(_: TokenStream, item: TokenStream) -> TokenStream {
                item
            }
        )+
        $(
            /// Derives nothing.
            #[proc_macro_derive($derive, attributes(uniffi))]
            pub fn $function(_: TokenStream) -> TokenStream {
                TokenStream::new()
            }
        )+
    };
}

ignore!(
    attributes: export, constructor, method;
    derives: Record as record, Enum as enumeration, Error as error, Object as object
);
