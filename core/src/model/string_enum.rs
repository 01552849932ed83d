//! Public enums that are serialized as strings in JSON, settings files and the database.

/// Declares an enum whose variants each have one string, parsed in any letter case and with any separator.
macro_rules! string_enum {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $string:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, uniffi::Enum)]
        pub enum $name {
            // Python's generator reads the string from the documentation.
            $($(#[$variant_doc])* #[doc = ""] #[doc = " Written as:"] #[doc = $string] $variant,)+
        }

        impl $name {
            pub(crate) const VARIANTS: &[Self] = &[$(Self::$variant),+];

            /// The string that represents this value in JSON and in settings.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $string,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> std::result::Result<Self, String> {
                Self::VARIANTS
                    .iter()
                    .copied()
                    .find(|value| $crate::model::string_enum::matches_variant_name(value.as_str(), text))
                    .ok_or_else(|| format!("{text:?} is not one of {}", [$($string),+].join(", ")))
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use string_enum;

pub(crate) fn matches_variant_name(name: &str, text: &str) -> bool {
    let normalize = |byte: u8| if matches!(byte, b' ' | b'-') { b'_' } else { byte.to_ascii_lowercase() };
    name.bytes().map(normalize).eq(text.trim().bytes().map(normalize))
}
