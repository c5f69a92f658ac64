//! The basic types, with their names.

use clang_sys::*;
use evocov_model::types::Kind;

pub(super) fn builtin(kind: CXTypeKind) -> Option<(&'static str, Kind)> {
    let int = |signed| Kind::Int { signed, text: false };
    Some(match kind {
        CXType_Void => ("void", Kind::Void),
        CXType_Bool => ("_Bool", Kind::Bool),
        CXType_Char_S | CXType_Char_U => {
            ("char", Kind::Int { signed: kind == CXType_Char_S, text: true })
        }
        CXType_SChar => ("signed char", int(true)),
        CXType_UChar => ("unsigned char", int(false)),
        CXType_Short => ("short", int(true)),
        CXType_UShort => ("unsigned short", int(false)),
        CXType_Int => ("int", int(true)),
        CXType_UInt => ("unsigned", int(false)),
        CXType_Long => ("long", int(true)),
        CXType_ULong => ("unsigned long", int(false)),
        CXType_LongLong => ("long long", int(true)),
        CXType_ULongLong => ("unsigned long long", int(false)),
        CXType_Int128 => ("__int128", int(true)),
        CXType_UInt128 => ("unsigned __int128", int(false)),
        CXType_WChar => ("wchar_t", int(true)),
        CXType_Char16 => ("char16_t", int(false)),
        CXType_Char32 => ("char32_t", int(false)),
        CXType_Float => ("float", Kind::Float),
        CXType_Double => ("double", Kind::Float),
        CXType_LongDouble => ("long double", Kind::Float),
        _ => return None,
    })
}
