//! Large runs of zeroed bytes: pages from the operating system where there is one, and plain vectors elsewhere.

#[cfg(any(test, not(any(unix, windows))))]
mod heap;
#[cfg(any(unix, windows))]
#[cfg_attr(unix, expect(unsafe_code, reason = "maps memory"))]
mod mapped;
#[expect(unsafe_code, reason = "changes the rights of pages")]
mod protection;
mod rights;

#[cfg(not(any(unix, windows)))]
pub use heap::Pages;
#[cfg(any(unix, windows))]
pub use mapped::Pages;
pub use protection::{Protection, page_size, protect};
pub use rights::mappings;

#[cfg(test)]
mod tests {
    macro_rules! behaves_as_pages {
        ($name:ident) => {
            #[test]
            fn $name() {
                let mut pages = super::$name::Pages::zeroed(3 << 20).unwrap();
                assert!(pages.len() == 3 << 20 && pages.iter().all(|&byte| byte == 0));
                assert!((pages.as_ptr() as usize).is_multiple_of(512));
                pages.expect_full_use();
                pages[(3 << 20) - 1] = 7;
                assert_eq!(pages.last(), Some(&7));
                pages.retire();
                assert!(super::$name::Pages::zeroed(usize::MAX / 2).is_none());
            }
        };
    }

    behaves_as_pages!(heap);
    behaves_as_pages!(mapped);
}
